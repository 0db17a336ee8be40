#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "noflip/v1/dataset.pb.h"

// Rows as the store keeps them: one serialized v1::Rows.
namespace noflip {

using Rows = std::vector<v1::Row>;

using Texts = std::set<std::string, std::less<>>;

inline constexpr size_t kMaxTextBytes = 256 << 10;
inline constexpr size_t kMaxLabelBytes = 4096;
inline constexpr size_t kMaxRows = 5'000'000;
inline constexpr size_t kMaxRowsBytes = 1 << 30;

// Refuses a text, label or id past its bound.
absl::Status CheckRow(const v1::Row& row);
absl::Status CheckRowsSize(size_t rows, size_t bytes);

// Writes each tree as a parser would for its text, or refuses the first that is malformed.
absl::Status ReadTrees(std::span<v1::Row> rows);

// Refuses the first row that lacks a text or, if `labelled`, a label. Rows count from 1.
absl::Status CheckRows(std::span<const v1::Row> rows, bool labelled);

// Encodings can be joined end to end.
Bytes EncodeRows(std::span<const v1::Row> rows);
absl::StatusOr<Rows> DecodeRows(const Bytes& bytes);

std::vector<std::string_view> TextsOf(std::span<const v1::Row> rows);
Texts TextSet(std::span<const v1::Row> rows);
// Sorted, each once, without the empty one. A tree gives those of its intents and slots.
std::vector<std::string> LabelsOf(std::span<const v1::Row> rows);

}  // namespace noflip
