#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

// Tells a label from what else stands in a column of labels: no label, or several.
namespace noflip {

inline constexpr std::string_view kFastTextPrefix = "__label__";

// Whether a database, a spreadsheet, R or pandas writes this for a missing value.
bool MarksMissingValue(std::string_view label);

// The only one of `labels`, or "" for none. Several are refused.
absl::StatusOr<std::string> OnlyLabel(std::span<const std::string> labels, int line);

// The label in a clean cell, which may spell a list of one, ['billing'], or have fastText's prefix.
absl::StatusOr<std::string> LabelInCell(std::string cell, int line);

// Refuses a label that may mean no label or several, going by the file's other labels.
absl::Status RefuseAmbiguousLabels(std::span<const FileRow> rows, std::string_view column);

}  // namespace noflip
