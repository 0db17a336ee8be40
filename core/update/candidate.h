#pragma once

#include <optional>
#include <string>

#include "core/conflicts/resolution.h"
#include "core/update/fisher.h"
#include "core/update/runs.h"
#include "core/update/update_rows.h"
#include "core/workflow/job_admission.h"

// The new side of an update that is trained here.
namespace noflip {

// Refuses a recipe that cannot be followed, and settles the method, and the encoder that "retrain"
// starts from.
absl::Status AdmitCandidate(v1::TrainUpdateRequest& request, const Servable& live,
                            JobAdmission& admission);

// The weights that a candidate's training starts from.
struct TrainingStart {
  CheckpointPtr checkpoint;  // Old, or for a method that starts afresh, the pretrained encoder.
  std::string source;        // Where that encoder came from.
};

// Refuses rows that leave nothing to train on or that old cannot read, and an encoder whose result
// would not blend with old.
absl::StatusOr<TrainingStart> ChooseStart(const v1::TrainUpdateRequest& request, JobContext& job,
                                          const CheckpointPtr& old, const UpdateRows& rows);

// Old's Fisher information, if the method or the blend needs it.
absl::StatusOr<StagedFisher> FisherIfNeeded(const v1::TrainUpdateRequest& request, JobContext& job,
                                            const StoredCheckpoint& old, const UpdateRows& rows);

absl::StatusOr<TrainingSpec> PlanTraining(const v1::TrainUpdateRequest& request, JobContext& job,
                                          const CheckpointPtr& old, const TrainingStart& start,
                                          const UpdateRows& rows,
                                          const std::optional<Resolution>& resolution,
                                          FisherInformation fisher, Warnings& warnings);

}  // namespace noflip
