#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/row_format.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

// Finds the rows that a model was trained on, as far back as its releases are kept.
namespace noflip {

// Returns the release whose rows an update from `target` inherits, which is usually `target`
// itself. An update at alpha 1 serves its old side, which never saw the update's rows, so the owner
// is then the release that it started from. If labels were renamed on the way, the result has the
// renamed datasets.
Servable FindRowsOwner(Registry& registry, Servable target);

// Returns every text that the targets or their ancestors were trained on. Only the train rows of
// the first target's new side must be readable. Other lost rows give a warning, since later
// datasets usually include them.
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Servable> targets,
                                       Warnings& warnings);

// A hash that is equal for texts that a model cannot tell apart, such as those that differ only in
// case or after the last token. It is valid within one process only.
using TextKey = std::function<uint64_t(std::string_view text)>;
TextKey KeyByTokens(CheckpointPtr checkpoint);
absl::StatusOr<TextKey> KeyByTokens(PredictorCache& predictors, const StoredCheckpoint& stored);

// For each row, whether any of `targets` reads it as a text that it was trained on.
absl::StatusOr<std::vector<bool>> FindTrainedRows(Registry& registry, PredictorCache& predictors,
                                                  std::span<const Servable> targets,
                                                  const Rows& rows, Warnings& warnings);

// Removes those rows from `rows`, with a warning.
absl::Status LeaveOutTrained(Registry& registry, PredictorCache& predictors,
                             std::span<const Servable> targets, Rows& rows, Warnings& warnings);

// "left out for being trained on: 3 of 20 rows".
std::string DescribeLeftOut(size_t trained, size_t all);

// Returns the live model's dev rows, labelled for measuring the update `next`. A row takes its
// label from `next_dev` only if that corrects it to another live label, or belongs to a change of
// meaning. Taking any other new label would hide that callers get a different answer.
absl::StatusOr<Rows> ReadLiveDevRows(Registry& registry, const Servable& live, const Servable& next,
                                     const Rows& next_dev);

}  // namespace noflip
