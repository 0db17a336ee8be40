#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "noflip/v1/dataset.pb.h"

// Checks and encodes rows. The store keeps a set of rows as one serialized v1::Rows.
namespace noflip {

using Rows = std::vector<v1::Row>;

using Texts = std::set<std::string, std::less<>>;

inline constexpr size_t kMaxTextBytes = 256 << 10;
inline constexpr size_t kMaxLabelBytes = 4096;
inline constexpr size_t kMaxRows = 5'000'000;
inline constexpr size_t kMaxRowsBytes = 1 << 30;

// Returns an error if the text, a label or the id is too long.
absl::Status CheckRow(const v1::Row& row);
absl::Status CheckRowsSize(size_t rows, size_t bytes);

// Rewrites each label that is a tree or a list in its canonical form, or returns an error for the
// first malformed one.
absl::Status CanonicalizeAnswers(std::span<v1::Row> rows);

// Returns an error for the first row that fails CheckRow, lacks a text or, if `labelled`, lacks a
// label. Errors count rows from 1.
absl::Status CheckRows(std::span<const v1::Row> rows, bool labelled);

// Two encodings can be concatenated, which lets an upload be written in pieces.
Bytes EncodeRows(std::span<const v1::Row> rows);
absl::StatusOr<Rows> DecodeRows(const Bytes& bytes);

std::vector<std::string_view> TextsOf(std::span<const v1::Row> rows);
Texts TextSet(std::span<const v1::Row> rows);
// Returns the distinct labels, sorted and without the empty one. A tree contributes the labels of
// its intents and slots.
std::vector<std::string> LabelsOf(std::span<const v1::Row> rows);

}  // namespace noflip
