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

// Returns "" for no label, the label itself for one, and a set of labels for several.
std::string AnswerOfLabels(std::span<const std::string> labels);

// Extracts the label from a cell that has been through CleanLabel. The cell may be a list of
// labels, such as ['billing'], or of entities, or have fastText's prefix.
absl::StatusOr<std::string> LabelInCell(std::string cell, int line);

// Returns an error for a label that, judging by the file's other labels, may stand for a missing
// value or for several labels.
absl::Status RefuseAmbiguousLabels(std::span<const FileRow> rows, std::string_view column);

}  // namespace noflip
