#pragma once

#include <cstdint>
#include <memory>

#include "core/base/alpha.h"
#include "core/checkpoint/fisher_information.h"

namespace noflip {

// Refuses, as INVALID_ARGUMENT, two checkpoints that differ in task, architecture, shape, function,
// vocabulary, casing or truncation. Their labels may differ. Every blend makes this quick check.
absl::Status CheckWeightsAlign(const LoadedCheckpoint& old_end, const LoadedCheckpoint& new_end);

// The check before two checkpoints become a pair: CheckWeightsAlign, and a slower search for any
// text that their tokenizers read differently. A blend reads every text as its old side does.
absl::Status CheckBlendable(const LoadedCheckpoint& old_end, const LoadedCheckpoint& new_end);

// The encoder of `base`, set to read texts as `old_end` does, so that what is trained from it
// blends with that checkpoint. Refuses a base with another architecture or vocabulary.
absl::StatusOr<CheckpointPtr> EncoderToRetrain(const LoadedCheckpoint& base,
                                               const LoadedCheckpoint& old_end);

// What a blend does with the head row of a label that only new has. A row that was drawn at random
// needs new's encoder, so its label fades by itself as alpha rises. A row that was fitted on old's
// states does not, and blending it with zeros gives alpha the same hold on it.
enum class AddedRows { kUnblended, kBlendedWithZeros };

// The weights alpha * old + (1 - alpha) * new, computed as they are read. Serving, saving and
// export all read their values here, so they agree to the bit. `fisher`, if any, is old's, and
// weighs its share as Interpolate says.
//
// Labels go by name: old's come first, then those that only new has. A label that one side lacks
// takes its head row from the other, unblended unless `added` says otherwise. The rows of a merged
// label pair off in their order. Alpha 1 gives old itself and alpha 0 gives new itself, with only
// its own labels.
absl::StatusOr<std::shared_ptr<const ModelWeights>> BlendWeights(
    const CheckpointPtr& old_end, const CheckpointPtr& new_end, Alpha alpha,
    const FisherInformation& fisher = nullptr, AddedRows added = AddedRows::kUnblended);

// A checkpoint with these weights, all computed now.
absl::StatusOr<CheckpointPtr> ComputeAll(const ModelWeights& weights);

// A plain blend as a checkpoint.
absl::StatusOr<CheckpointPtr> BlendCheckpoints(const CheckpointPtr& old_end,
                                               const CheckpointPtr& new_end, Alpha alpha);

}  // namespace noflip
