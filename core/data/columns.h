#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// Positions from 0.
struct Columns {
  size_t text = 0;
  std::optional<size_t> label;
  std::optional<size_t> label_name;  // Such as "label_text", for where the label is a number.
  std::optional<size_t> id;
  std::optional<size_t> changed;
  std::optional<size_t> stale_label;
  std::optional<size_t> answer;     // Prodigy's "accept", "reject" or "ignore".
  std::optional<size_t> cancelled;  // Label Studio's "was_cancelled".
  std::vector<size_t> rivals;       // Others with a name that a column of labels may have.
};

// Equal for names that differ only in case, spaces and punctuation such as "_".
std::string NameKey(std::string_view name);

// The position that a column's number, such as "2", stands for.
std::optional<size_t> ColumnPosition(std::string_view number);

// Whether `name` is the one that the format gives, or without one, a usual name of that column.
bool NamesText(std::string_view name, const RowFormat& format);
bool NamesLabel(std::string_view name, const RowFormat& format);
bool NamesTextAndLabel(std::span<const std::string> names, const RowFormat& format);

// Picks among a header's names or an object's keys. "text" and "label" come before their synonyms,
// and a choice between two synonyms is refused.
absl::StatusOr<Columns> FindColumns(std::span<const std::string> names, const RowFormat& format);

}  // namespace noflip
