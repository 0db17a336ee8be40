#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

// Interprets the cells of a label column, which may hold one label, a missing value or several.
namespace noflip {

inline constexpr std::string_view kFastTextPrefix = "__label__";

// Whether a database, a spreadsheet, R or pandas writes this for a missing value.
bool MarksMissingValue(std::string_view label);

// Returns the one distinct label in `labels`, or "" if there is none. Several are an error.
absl::StatusOr<std::string> OnlyLabel(std::span<const std::string> labels, int line);

// Extracts the label from a cell that has been through CleanLabel. The cell may be a list of one
// label, such as ['billing'], or have fastText's prefix.
absl::StatusOr<std::string> LabelInCell(std::string cell, int line);

// Returns an error for a label that, judging by the file's other labels, may stand for a missing
// value or for several labels.
absl::Status RefuseAmbiguousLabels(std::span<const FileRow> rows, std::string_view column);

}  // namespace noflip
