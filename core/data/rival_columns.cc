#include "core/data/rival_columns.h"

#include <set>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/data/label_cells.h"
#include "core/data/row_format.h"
#include "core/data/row_reasons.h"

namespace noflip {

void RivalColumns::Add(int line, const std::string& label, const std::string& column,
                       const std::string& cell) {
  double number = 0;
  labelled_ |= !label.empty();
  settled_ |= !label.empty() && !absl::SimpleAtod(label, &number);
  if (cell.empty() || MarksMissingValue(cell)) return;
  Rival& rival = rivals_.try_emplace(column, line).first->second;
  if (label.empty() || !rival.names_numbers) return;
  rival.names_numbers = !absl::SimpleAtod(cell, &number) &&
                        rival.names.try_emplace(label, cell).first->second == cell;
}

absl::Status RivalColumns::Check(std::string_view label_column) const {
  for (const auto& [column, rival] : rivals_) {
    std::set<std::string_view> names;
    for (const auto& [number, name] : rival.names) names.insert(name);
    const bool one_each = rival.names_numbers && names.size() == rival.names.size();
    if (settled_ || (labelled_ && !(one_each && names.size() > 1))) continue;
    return WithReason(
        ErrorAtLine(rival.line, Quoted(column),
                    labelled_ ? " has a name for each number in " : " is filled in, unlike ",
                    Quoted(label_column)),
        reasons::kRivalLabelColumn);
  }
  return absl::OkStatus();
}

}  // namespace noflip
