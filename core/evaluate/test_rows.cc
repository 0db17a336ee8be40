#include "core/evaluate/test_rows.h"

#include "core/base/printable.h"
#include "core/evaluate/conform_rows.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/new_labels.h"
#include "core/evaluate/review_sheet.h"

namespace noflip {

absl::Status CheckSomeLeft(const Rows& rows) {
  if (!rows.empty()) return absl::OkStatus();
  return Refuse(
      "every row was trained on, so none is left to measure; give rows that the model has never "
      "seen");
}

absl::StatusOr<TestRows> PrepareTestRows(Registry& registry, PredictorCache& predictors,
                                         std::span<const Servable> targets, Rows rows,
                                         Warnings& warnings) {
  RETURN_IF_ERROR(ConformRows(targets[0], rows));
  LabelNames names(targets[0], AllLabels(targets));
  names.Respell(rows, warnings);
  RETURN_IF_ERROR(CheckNotNumbered(names.known(), rows));
  if (std::ranges::any_of(rows, IsFromReview))
    warnings.emplace_back(
        "rows from a review were picked for being hard, so these rates are not those of traffic");
  ASSIGN_OR_RETURN(const std::vector<bool> trained,
                   FindTrainedRows(registry, predictors, targets, rows, warnings));
  TestRows test;
  size_t retired = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (names.Retires(rows[i].label())) {
      ++retired;
    } else if (trained[i]) {
      ++test.trained;
    } else {
      test.unknown += !names.Knows(rows[i].label());
      test.rows.push_back(std::move(rows[i]));
      test.places.push_back(static_cast<int>(i) + 1);
    }
  }
  if (retired > 0 && retired == rows.size())
    return Refuse("every row has a label that was retired");
  if (retired > 0) warnings.push_back("left out for a retired label: " + Counted(retired, "row"));
  if (test.trained > 0) warnings.push_back(DescribeLeftOut(test.trained, rows.size()));
  names.WarnOfUnknown(test.rows, warnings);
  return test;
}

}  // namespace noflip
