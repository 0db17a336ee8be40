#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/evaluate/pin_checks.h"
#include "core/flips/gate.h"
#include "core/jobs/new_checkpoint.h"

// What the jobs that make an update share: measure, propose, commit, and perhaps release.
namespace noflip {

// What a request says about choosing and releasing alpha.
struct UpdateTerms {
  v1::AlphaRule rule = v1::ALPHA_RULE_UNSPECIFIED;
  v1::Gate gate;
  bool auto_release = false;
  std::string reason;

  template <typename Request>
  static UpdateTerms Of(const Request& request) {
    return {request.alpha_rule(), request.gate(), request.auto_release(), request.reason()};
  }
  absl::Status Check() const;
};

struct NewUpdate {
  v1::Update record;
  NewCheckpoint old_side;
  NewCheckpoint new_side;
  HeldBlobs importance;  // None for a plain blend.
  WrittenRows stale;

  std::vector<std::string> warnings;

  // Takes what `earlier` found of changes of meaning, for the same new side. `stale` is left.
  void InheritConflicts(const v1::Update& earlier);

  // Set by MeasureUpdate.
  WrittenRows train;
  WrittenRows dev;
  WrittenRows given;
  HeldBlobs answers;
};

// The release that was live when the job first started, which is kept for it from then on.
absl::StatusOr<Target> SettleBase(JobContext& job, const std::vector<Key>& other_needs = {});

// Refuses to go on without dev rows.
absl::Status CheckHasDev(const Rows& dev);

// Sweeps the grid on `rows.dev` and on the pins, and proposes an alpha, or takes the `dial` given
// if that is outside any loss barrier.
absl::Status MeasureUpdate(JobContext& job, const Splits& rows, const Pins& stored_pins,
                           const UpdateTerms& terms, NewUpdate& update,
                           std::optional<Alpha> dial = std::nullopt);

// Adds it with its checkpoints and rows, and notes it in the job's spec. Call it in a Commit.
void AddUpdate(Catalog& catalog, JobContext& job, NewUpdate& update, bool reuse_new_side);

// Ends a job whose update is committed, after releasing that if the terms say so.
absl::Status SucceedWithUpdate(JobContext& job, const UpdateTerms& terms);

}  // namespace noflip
