#pragma once

#include <optional>
#include <string>

#include "core/evaluate/curve.h"
#include "core/evaluate/pin_checks.h"
#include "core/update/guard_plan.h"
#include "core/update/renaming.h"

namespace noflip {

// How an update's old side came by its labels. The fields are those of v1::Update.
struct RenameHistory {
  RenameList renames;
  RenameList earlier_renames;
  std::string renamed_weights_id;

  // For an update that applies `renames` to `old`.
  static RenameHistory Of(const Servable& old, const Renames& renames);
};

// The changes of meaning that an update makes, and the old rows that they make stale.
struct ConflictRecord {
  v1::Conflicts conflicts;
  Rows stale_rows;

  // What `earlier` found, for another update with the same new side.
  static ConflictRecord InheritedFrom(const v1::Update& earlier, Rows stale_rows);
};

// All that an update is made of, before it is measured. A job builds one at once from the results
// of its earlier steps, and never changes it.
struct UpdateDraft {
  std::string base_release;  // Empty if its old side is not what was live.
  StagedCheckpoint old_side;
  StagedCheckpoint new_side;
  bool reuse_new_side = false;  // A kept checkpoint with the same files may stand for it.
  HeldBlobs fisher;             // Empty unless it is a Fisher blend.
  std::optional<v1::Guard> guard;
  StagedEarlierModels earlier;
  RenameHistory renames;
  Splits rows;
  RowCounts counts;
  Rows given;  // The train rows of the request.
  std::optional<ConflictRecord> conflicts;
  google::protobuf::Map<std::string, std::string> tags;
};

// A draft, swept over the grid of alpha.
struct MeasuredUpdate {
  Servable servable;  // Its `update` is the record, with the curve but no proposal.
  Curve curve;
  Pins pins;                      // With the names that the update has for their labels.
  std::vector<WrittenRows> held;  // The rows that its adjustments are fitted to.
};

absl::StatusOr<MeasuredUpdate> MeasureUpdate(JobContext& job, const UpdateDraft& draft,
                                             const Pins& pins);

// The blobs of an update, written and held until its job commits it.
struct StagedUpdate {
  WrittenRows train;
  WrittenRows dev;
  WrittenRows given;
  WrittenRows stale;
  HeldBlobs attachments;
};

absl::StatusOr<StagedUpdate> StageUpdate(Registry& registry, const UpdateDraft& draft,
                                         const Curve& curve);

// Adds `record` with its checkpoints and rows, notes it in the job's spec, and returns it with its
// id. If the record names an old checkpoint, that one is added already. Call it within a Commit.
v1::Update AddUpdate(Catalog& catalog, JobContext& job, const UpdateDraft& draft,
                     const StagedUpdate& staged, v1::Update record);

}  // namespace noflip
