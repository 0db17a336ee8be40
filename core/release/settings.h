#pragma once

#include "core/serving/runtime.h"

namespace noflip {

inline constexpr int kMostKeptTexts = 100'000;

absl::StatusOr<v1::Model> UpdateModel(Runtime& runtime, const Call& call,
                                      const v1::UpdateModelRequest& request);

}  // namespace noflip
