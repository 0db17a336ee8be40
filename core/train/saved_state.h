#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/kernels/kernels.h"
#include "core/train/lessons.h"
#include "core/train/recipe.h"
#include "core/weights/network.h"

// What an interrupted training goes on from. It is good for one version of noflip only.
namespace noflip {

// A digest of all that decides a training's result.
std::string TrainingDigest(const Network& start, const std::vector<std::string>& labels,
                           std::span<const Lesson> lessons, const Recipe& recipe);

Bytes SaveState(std::string_view digest, int64_t steps_done, std::span<const Matrix> state,
                const Kernels& kernels);

// Overwrites `state`, and returns the steps done. Returns 0, and leaves `state` alone, if `saved`
// has another digest or is damaged.
int64_t RestoreState(const Bytes& saved, std::string_view digest, std::span<const Matrix> state,
                     const Kernels& kernels);

}  // namespace noflip
