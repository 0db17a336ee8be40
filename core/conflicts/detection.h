#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/conflicts/change.h"
#include "core/predict/model_predictor.h"
#include "core/store/rows.h"

namespace noflip {

struct DetectionInputs {
  const Rows& new_rows;
  const Rows& old_rows;
  std::set<std::string> affected;  // As the caller names them.
  bool expected = false;           // The caller says that there is a change.
};

struct Detection {
  Changes changes;
  // The new rows that a change may affect. Where too few are unchanged, also the old rows that are
  // least like the changed ones.
  std::vector<Sample> samples;
};

// Runs the live model on the new rows. Its errors of one kind are a change of meaning if the old
// rows have texts like theirs under the label that it gave, and hardly any under the right one; and
// if few such new rows keep that label. A class whose texts are new fails the first test, ordinary
// errors the second, and mislabelled rows the third. A caller that names labels or marks rows is
// taken at its word.
absl::StatusOr<Detection> FindChanges(const ModelPredictor& live, const DetectionInputs& inputs,
                                      const ProgressCallback& progress);

}  // namespace noflip
