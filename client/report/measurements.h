#pragma once

#include <vector>

#include "client/cli/invocation.h"
#include "client/report/page.h"
#include "client/transfer/rows.h"

namespace noflip::client {

// Evaluates the live release against the first one that is kept, on `data`, on its dev rows and on
// feedback. The checkpoint of --checkpoint, and the report's update if that is not live, are
// evaluated against the live release. `report` must have its model, releases and update.
//
// With --data or --checkpoint, the first evaluation is the one that was asked for, and must
// succeed. Any other leaves its error in the result, since a report is needed most when a model is
// in trouble.
absl::StatusOr<std::vector<Measurement>> Measure(Invocation& run, const Report& report,
                                                 const RowSources& data);

}  // namespace noflip::client
