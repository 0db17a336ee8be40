#pragma once

#include <span>

#include "core/data/row_format.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"
#include "noflip/v1/job_requests.pb.h"

namespace noflip {

// Adds an entry to `out` for each update, with its figures on `rows` at each alpha of the grid.
// Where the rows are an update's own dev rows, it takes the stored answers.
absl::Status AddEntries(Registry& registry, PredictorCache& predictors,
                        std::span<const Servable> updates, const Rows& rows,
                        const ProgressCallback& progress, v1::Comparison& out);

// Sets the target accuracy, and for each entry and ensemble the largest alpha that reaches it.
// `first` is the update whose gain sets the target, unless the request does.
void MatchAll(const v1::CompareRequest& request, const v1::Update& first, v1::Comparison& out,
              Warnings& warnings);

}  // namespace noflip
