#include "client/view/conflicts.h"

#include "absl/strings/str_cat.h"
#include "client/cli/advice.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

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
               {"NFR by given labels", Table::kRight},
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
    const v1::Point given =
        i < conflicts.by_given_labels_size() ? conflicts.by_given_labels(i) : v1::Point();
    cells.push_back(If(given.rows() > 0, absl::StrCat(Percent(given.negative_flip_rate()), " (",
                                                      given.negative_flips(), ")")));
    cells.push_back(If(alpha == update.proposed_alpha(), "<- proposed"));
    table.Add(std::move(cells));
  }
  return absl::StrCat(
      Printable(conflicts.summary()),
      If(!ConfirmFlags(update).empty(),
         "\nNobody has declared that, so it is a proposal until it is confirmed."),
      "\n\n", table.Render(),
      "\nunchanged: has an affected label, and keeps it. trivially unchanged: has none.\n",
      If(conflicts.suggested_dev_rows() > 0,
         absl::StrCat("Every figure but those by given labels counts ",
                      Counted(conflicts.suggested_dev_rows(), "stale dev row"),
                      " by a suggested label.\n")),
      "\n");
}

std::string ConfirmFlags(const v1::Update& update) {
  std::string flags;
  for (const v1::Change& change : update.conflicts().changes()) {
    if (change.confirmed() || update.released()) continue;
    flags += ConfirmFlag(change.label());
  }
  return flags;
}

}  // namespace noflip::client
