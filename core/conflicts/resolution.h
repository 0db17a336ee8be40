#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/conflicts/strategies.h"
#include "core/predict/progress_callback.h"

namespace noflip {

// One update's changes of meaning, from finding them to the rows that the next update starts with.
// It depends on its inputs alone, so a resumed job comes to the same.
class Resolution {
 public:
  struct Inputs {
    v1::ConflictStrategy strategy = v1::CONFLICT_STRATEGY_UNSPECIFIED;
    std::set<std::string> affected;
    uint32_t seed = 0;
    Rows new_rows;
    Texts held_out;  // The new rows that nothing may be trained on.
    Rows old_rows;
    // Gives pins and feedback, which go stale too but are no evidence. Only a change calls for
    // them.
    std::function<absl::StatusOr<Rows>()> read_others;
  };
  // Starts a stage of the job.
  using Stage = std::function<ProgressCallback(std::string_view name)>;

  // Detects changes of meaning, and runs the selector if the strategy has one. The result is unset
  // if nothing changed.
  static absl::StatusOr<std::optional<Resolution>> Find(const CheckpointPtr& live,
                                                        const Inputs& inputs,
                                                        const Backend& backend, const Stage& stage);

  bool IsStale(const v1::Row& row) const { return verdicts_.contains(VerdictKey(row)); }

  // What to train on in place of `rows`. Those with a `trusted` text stay as they are.
  std::vector<Example> Examples(const Rows& rows, const Texts& trusted) const;
  HeadPlan Head(const LoadedCheckpoint& live, const std::vector<std::string>& labels) const {
    return PlanHead(strategy_, live, labels, changes_);
  }

  // Has the trained candidate answer the rows that still lack a suggestion. Such a row is stale
  // only if that answer makes the change. The functions below are for the result.
  absl::StatusOr<Resolution> Concluded(const CheckpointPtr& candidate, const Backend& backend,
                                       const Stage& stage) const;

  // Gives the stale rows their suggestions, unless they have a `trusted` text, and marks them and
  // the new rows that show a change.
  Rows Relabelled(Rows rows, const Texts& trusted = {}) const;
  // With their suggestions, the least confident first.
  Rows StaleRows() const;
  v1::Conflicts Record() const;

 private:
  Resolution() = default;

  v1::ConflictStrategy strategy_ = v1::CONFLICT_STRATEGY_RELABEL;
  Changes changes_;
  bool declared_ = false;
  std::vector<int> new_rows_;  // For each change.
  Texts new_texts_;
  Texts changed_;  // The new texts that show a change.
  Rows suspects_;
  Verdicts verdicts_;
};

}  // namespace noflip
