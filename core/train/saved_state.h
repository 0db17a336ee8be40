#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/checkpoint/checkpoint.h"
#include "core/train/recipe.h"

// What an interrupted training goes on from. It is good for one version of noflip only.
namespace noflip {

// A digest of all that decides a training's result.
std::string TrainingDigest(const LoadedCheckpoint& start, const std::vector<std::string>& labels,
                           std::span<const EncodedExample> examples, const Recipe& recipe);

Bytes SaveState(std::string_view digest, int64_t steps_done, std::span<const DeviceTensor> state,
                const Kernels& kernels);

// Overwrites `state`, and returns the steps done. Returns 0, and leaves `state` alone, if `saved`
// has another digest or is damaged.
int64_t RestoreState(const Bytes& saved, std::string_view digest,
                     std::span<const DeviceTensor> state, const Kernels& kernels);

}  // namespace noflip
