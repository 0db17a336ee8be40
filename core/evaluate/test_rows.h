#pragma once

#include <span>
#include <vector>

#include "core/data/row_format.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

namespace noflip {

struct TestRows {
  Rows rows;
  std::vector<int> places;  // Each row's number among the rows that were given, from 1.
  int trained = 0;          // How many were left out for being trained on.
  int unknown = 0;          // How many of `rows` have a label that no target has.
};

// Prepares `rows` for measuring `targets`. It spells labels as the first target does, and drops
// rows that have a retired label or that any target was trained on. It warns of those, and of
// unknown labels.
absl::StatusOr<TestRows> PrepareTestRows(Registry& registry, PredictorCache& predictors,
                                         std::span<const Servable> targets, Rows rows,
                                         Warnings& warnings);

// Refuses to go on where no row is left after those that were trained on.
absl::Status CheckSomeLeft(const Rows& rows);

}  // namespace noflip
