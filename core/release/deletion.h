#pragma once

#include <string>
#include <string_view>

#include "core/predict/predictor_cache.h"
#include "core/release/on_change.h"

namespace noflip {

// Deletes a resource, and gives back its disk space before returning. It is refused while a kept
// release, another resource or an unfinished job needs the resource. If the resource's file is
// lost, only the live release and jobs stand in the way, and its other users lose those rows or are
// pruned.

// `Resource` is a checkpoint, an update, a pin or a dataset. A dataset is found whatever `model`
// is.
template <typename Resource>
absl::Status DeleteResource(Registry& registry, PredictorCache& predictors,
                            const OnChange& on_change, const Call& call, const std::string& model,
                            const std::string& id);

// Runs `body` unless `call` is a retry, logs that `what` was deleted, refreshes `model` unless that
// is empty, and gives back the disk space.
absl::Status DeleteOnce(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                        const Call& call, const std::string& model, std::string_view what,
                        absl::FunctionRef<absl::Status(Catalog&)> body);

}  // namespace noflip
