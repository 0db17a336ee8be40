#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tasks/task.h"

namespace noflip {

struct Example;
class TrainerCallback;
struct TrainerState;

// Settings that suit a kind of encoder, for about a thousand rows.
struct MethodDefaults {
  double epochs;
  double learning_rate;
  double head_learning_rate;
};

inline constexpr MethodDefaults kFinetuneSmall = {6, 5e-5, 1e-2};
inline constexpr MethodDefaults kFinetuneBase = {7, 6e-5, 6e-5};
// A new head has more to learn.
inline constexpr MethodDefaults kFirstSmall = {10, 5e-5, 1e-2};
inline constexpr MethodDefaults kFirstBase = {16, 6e-5, 1e-3};
// A pooled head starts fitted, so it needs few steps, and no large ones of its own.
inline constexpr MethodDefaults kPooledSmall = {2.5, 1e-4, 1e-3};
inline constexpr MethodDefaults kPooledBase = {2.5, 3e-5, 1e-3};

// How firmly a method holds the candidate to old: from 0, which is not at all, up to `max`.
struct Strength {
  double usual;
  double max;
};

// A way to train. Each has a file in methods/, and a line in the table in method.cc. No other code
// depends on which one a run has.
struct Method {
  std::string_view name;
  MethodDefaults small = kFinetuneSmall;  // For an encoder as wide as MiniLM.
  MethodDefaults base = kFinetuneBase;    // For one as wide as BERT-base.
  bool own_pooled_defaults = false;       // It uses those two for a pooled head too.
  std::optional<Strength> strength;
  int soup = 1;  // Its usual number of runs.
  // What it trains on besides the given examples, if anything.
  std::vector<Example> (*extra_examples)(std::span<const Example> given,
                                         std::span<const std::string_view> held_out) = nullptr;
  // What it adds to the plain loop, if anything.
  absl::StatusOr<std::unique_ptr<TrainerCallback>> (*callback)(const TrainerState& state) = nullptr;
  bool needs_fisher = false;
  bool from_pretrained = false;  // From the pretrained encoder, and not from old.
  bool needs_label_probabilities = false;
  bool needs_single_texts = false;
  bool suits_first_checkpoint = false;  // It needs no old model.
  bool needs_one_head = false;          // It compares the head with old's.
};

// The default method.
extern const Method kFinetune;

// The names of the methods for which `holds` is true.
std::vector<std::string> MethodNames(absl::FunctionRef<bool(const Method&)> holds);

// Refuses an unknown name, and lists those there are. An empty one means finetune, the default.
absl::StatusOr<const Method*> FindMethod(std::string_view name);

absl::Status CheckSuits(const Method& method, const Task& task);

}  // namespace noflip
