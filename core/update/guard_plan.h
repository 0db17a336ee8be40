#pragma once

#include "core/update/staged_checkpoint.h"
#include "core/workflow/job_context.h"

namespace noflip {

// Returns the blend of an update from `old`: the one that its request names, or else its model's.
absl::StatusOr<v1::BlendKind> ChooseBlend(v1::BlendKind requested, const Servable& old);

// Sets how alpha moves a guarded update's weights and its bonus, from its dev rows. `fine_tuned`
// says that the new side was trained from the old one, so that the two are known to blend.
absl::StatusOr<v1::Guard> PlanGuard(JobContext& job, const StoredCheckpoint& old_side,
                                    const StoredCheckpoint& new_side, const Rows& dev,
                                    bool fine_tuned);

// The models that stand behind an update's old side.
struct StagedEarlierModels {
  std::vector<EarlierModel> models;
  std::vector<StagedCheckpoint> staged;  // For the first few of them. The others are committed.
};

// Returns those of an update that applies `renames` to `old`.
absl::StatusOr<StagedEarlierModels> StageEarlierModels(JobContext& job, const Servable& old,
                                                       const Renames& renames);

}  // namespace noflip
