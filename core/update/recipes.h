#pragma once

#include "core/train/recipe.h"
#include "noflip/v1/checkpoint.pb.h"

// Turns a request's recipe into training runs.
namespace noflip {

inline constexpr uint32_t kDefaultSeed = 1;

// All the runs that make one checkpoint: a soup of `soup`; and for self-training, as many again
// with the first soup as their teacher.
struct Runs {
  Recipe each;
  int soup = 1;
  int self_training_epochs = 0;  // 0 for no self-training.

  int count() const { return self_training_epochs > 0 ? 2 * soup : soup; }
  Recipe At(int run) const;
  v1::Recipe Record() const;
};

// Refuses a setting that is out of range, or that would have no effect.
absl::Status CheckRequest(const v1::Recipe& request, bool has_unlabelled);

// `defaults`, with what the request sets.
Runs WithRequest(Recipe defaults, const v1::Recipe& request, bool self_trains);

}  // namespace noflip
