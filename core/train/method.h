#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/weights/config.h"

namespace noflip {

struct Example;
class Technique;
struct Workbench;

// What a method asks of one step.
struct StepPlan {
  double rate = 1;  // The share of the recipe's learning rates.
  // How far the running mean of the weights then moves towards them. Where the last step has a
  // share, that mean is the result.
  double mean_share = 0;
};

// The plans of finetune and of averaged, which other methods share. `step` counts from 0.
StepPlan FallingPlan(int64_t step, int64_t steps);
StepPlan AveragingPlan(int64_t step, int64_t steps);

// Settings that suit a kind of encoder, for about a thousand rows.
struct Defaults {
  double epochs;
  double learning_rate;
  double head_learning_rate;
};

inline constexpr Defaults kFinetuneSmall = {6, 5e-5, 1e-2};
inline constexpr Defaults kFinetuneBase = {7, 6e-5, 6e-5};

// How firmly a method holds the candidate to old: from 0, which is not at all, up to `most`.
struct Strength {
  double usual;
  double most;
};

// A way to train. Each has a file of its own.
struct Method {
  std::string_view name;
  StepPlan (*plan)(int64_t step, int64_t steps) = FallingPlan;
  Defaults small = kFinetuneSmall;  // For an encoder as wide as MiniLM.
  Defaults base = kFinetuneBase;    // For one as wide as BERT-base.
  std::optional<Strength> strength;
  int soup = 1;  // Its usual number of runs.
  // What it trains on besides the given examples, if anything.
  std::vector<Example> (*further_examples)(std::span<const Example> given,
                                           std::span<const std::string_view> held_out) = nullptr;
  // What it adds to the plain loop, if anything.
  absl::StatusOr<std::unique_ptr<Technique>> (*technique)(const Workbench& bench) = nullptr;
  bool needs_importance = false;
  bool starts_afresh = false;  // From the pretrained encoder, and not from old.
  bool only_classifiers = false;
};

extern const Method kVaried, kFinetune, kAveraged, kPriorWeightDecay, kMixout, kEwc, kDistill,
    kBitFit, kIa3, kRetrain;

// Refuses an unknown name, and lists those there are. An empty one means finetune, the default.
absl::StatusOr<const Method*> FindMethod(std::string_view name);

absl::Status CheckSuits(const Method& method, TaskKind task);

// The rate rises linearly over this many first steps.
inline int64_t WarmUpSteps(int64_t steps) { return (steps + 9) / 10; }

}  // namespace noflip
