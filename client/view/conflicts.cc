#include "client/view/conflicts.h"

#include "absl/strings/str_cat.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {

std::string DescribeConflicts(const v1::Update& update) {
  if (!update.has_conflicts()) return "";
  const v1::Conflicts& conflicts = update.conflicts();
  Table table({{"alpha", Table::kRight},
               {"changed right", Table::kRight},
               {"unchanged right", Table::kRight},
               {"broken", Table::kRight},
               {"trivially unchanged right", Table::kRight},
               {"broken", Table::kRight},
               {""}});
  for (int i = 0; i < update.points_size(); ++i) {
    const double alpha = update.points(i).alpha();
    if (i % 2 == 1 && alpha != update.proposed_alpha()) continue;
    std::vector<std::string> cells = {AlphaCell(alpha)};
    for (const auto* part :
         {&conflicts.changed(), &conflicts.unchanged(), &conflicts.trivially_unchanged()}) {
      const v1::Point point = i < part->size() ? (*part)[i] : v1::Point();
      cells.push_back(RightCell(point));
      if (part != &conflicts.changed())
        cells.push_back(If(point.rows() > 0, absl::StrCat(point.negative_flips())));
    }
    cells.push_back(If(alpha == update.proposed_alpha(), "<- proposed"));
    table.Add(std::move(cells));
  }
  return absl::StrCat(
      Printable(conflicts.summary()), "\n\n", table.Render(),
      "\nunchanged: has an affected label, and keeps it. trivially unchanged: has none.\n\n");
}

}  // namespace noflip::client
