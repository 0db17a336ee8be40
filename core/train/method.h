#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

// What a method asks of one step.
struct StepPlan {
  double rate = 1;  // The share of the recipe's learning rates.
  // How far the running mean of the weights then moves towards them. Where the last step has a
  // share, that mean is the result.
  double mean_share = 0;
};

// Settings that suit a kind of encoder, for about a thousand rows.
struct Defaults {
  double epochs;
  double learning_rate;
  double head_learning_rate;
};

// A way to train. Each has a file of its own.
struct Method {
  std::string_view name;
  StepPlan (*plan)(int64_t step, int64_t steps);  // `step` counts from 0.
  // For an update:
  Defaults small;  // Of an encoder as wide as MiniLM.
  Defaults base;   // Of one as wide as BERT-base.
};

extern const Method kFinetune;
extern const Method kAveraged;

// Refuses an unknown name, and lists those there are. An empty one means the default for updates.
absl::StatusOr<const Method*> FindMethod(std::string_view name);

// The rate rises linearly over this many first steps.
inline int64_t WarmUpSteps(int64_t steps) { return (steps + 9) / 10; }

}  // namespace noflip
