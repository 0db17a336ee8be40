#include "core/data/other_label_columns.h"

#include <set>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/data/label_cells.h"
#include "core/data/row_format.h"
#include "core/data/row_reasons.h"

namespace noflip {

void OtherLabelColumns::Add(int line, const std::string& label, const std::string& column,
                            const std::string& cell) {
  double number = 0;
  labelled_ |= !label.empty();
  settled_ |= !label.empty() && !absl::SimpleAtod(label, &number);
  if (cell.empty() || MarksMissingValue(cell)) return;
  Column& other = columns_.try_emplace(column, line).first->second;
  if (label.empty() || !other.names_numbers) return;
  other.names_numbers = !absl::SimpleAtod(cell, &number) &&
                        other.names.try_emplace(label, cell).first->second == cell;
}

absl::Status OtherLabelColumns::Check(std::string_view label_column) const {
  for (const auto& [column, other] : columns_) {
    std::set<std::string_view> names;
    for (const auto& [number, name] : other.names) names.insert(name);
    const bool one_each = other.names_numbers && names.size() == other.names.size();
    if (settled_ || (labelled_ && !(one_each && names.size() > 1))) continue;
    return WithReason(
        ErrorAtLine(other.line, Quoted(column),
                    labelled_ ? " has a name for each number in " : " is filled in, unlike ",
                    Quoted(label_column)),
        reasons::kRivalLabelColumn);
  }
  return absl::OkStatus();
}

}  // namespace noflip
