#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// The position of each column that has a meaning, counted from 0.
struct Columns {
  size_t text = 0;
  std::optional<size_t> label;
  std::optional<size_t> text_pair;
  bool label_is_entities = false;    // There is no label column, but one such as "entities".
  std::optional<size_t> label_name;  // Such as "label_text", which names a numeric label.
  std::optional<size_t> id;
  std::optional<size_t> changed;
  std::optional<size_t> stale_label;
  std::optional<size_t> answer;      // Prodigy's "accept", "reject" or "ignore".
  std::optional<size_t> cancelled;   // Label Studio's "was_cancelled".
  std::vector<size_t> other_labels;  // Other columns whose names suggest that they hold labels.
};

// Returns a key that is equal for names that differ only in case, spaces and signs such as "_".
std::string NameKey(std::string_view name);

// Converts a column's number, counted from 1, to its position. Other strings give nothing.
std::optional<size_t> ColumnPosition(std::string_view number);

// Whether `name` is the column name that `format` gives or, if it gives none, a usual name for that
// column.
bool NamesText(std::string_view name, const RowFormat& format);
bool NamesLabel(std::string_view name, const RowFormat& format);
bool NamesTextAndLabel(std::span<const std::string> names, const RowFormat& format);

// Finds the columns among a header's names or an object's keys. "text" and "label" win over their
// synonyms. Two equally good candidates are an error, because a wrong guess would go unnoticed.
absl::StatusOr<Columns> FindColumns(std::span<const std::string> names, const RowFormat& format);

}  // namespace noflip
