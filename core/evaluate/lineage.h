#pragma once

#include <functional>
#include <span>

#include "core/serving/runtime.h"
#include "core/serving/target.h"
#include "core/store/registry.h"
#include "core/store/rows.h"

// What a target's weights have learnt from, as far back as releases are kept.
namespace noflip {

// The target whose rows an update from `target` starts with. An update at alpha 1 is its old side,
// which never saw its rows, so that is the release that it started from; otherwise `target` itself.
// Where labels were renamed on the way, its datasets are those of the renamed old side.
Target RowsOwner(Registry& registry, Target target);

// Every text that either side of any target was trained on, or any weights that they came from.
// Only the train rows of the first target's new side must be readable; other lost ones cost a
// warning, since later rows usually include them.
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Target> targets,
                                       std::vector<std::string>& warnings);

// Equal for texts that a model cannot tell apart, as in another case or past its last token. It
// holds only within one process.
using TextKey = std::function<uint64_t(std::string_view text)>;
TextKey KeyByTokens(NetworkPtr network);
absl::StatusOr<TextKey> KeyByTokens(BlendCache& blends, const StoredCheckpoint& checkpoint);

// For each row, whether any of `targets` reads it as a text that it was trained on.
absl::StatusOr<std::vector<bool>> FindTrainedRows(Runtime& runtime, std::span<const Target> targets,
                                                  const Rows& rows,
                                                  std::vector<std::string>& warnings);

// Takes those out of `rows`, with a warning, and returns their number.
absl::StatusOr<int> LeaveOutTrained(Runtime& runtime, std::span<const Target> targets, Rows& rows,
                                    std::vector<std::string>& warnings);

// "left out for being trained on: 3 of 20 rows".
std::string SayLeftOut(size_t trained, size_t all);

// The dev rows of what is live, as they count for `next`, whose own dev rows are `next_dev`. A row
// takes its label from those where that corrects it to another of live's labels, or is part of a
// change of meaning. Any other new label would hide that callers get another answer.
absl::StatusOr<Rows> ReadLiveDevRows(Registry& registry, const Target& live, const Target& next,
                                     const Rows& next_dev);

}  // namespace noflip
