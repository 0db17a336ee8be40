#include "core/train/batches.h"

#include <algorithm>

#include "core/train/random.h"

namespace noflip {
namespace {

int64_t BatchesPerEpoch(size_t labelled, const Recipe& recipe) {
  return (static_cast<int64_t>(labelled) + recipe.batch_size - 1) / recipe.batch_size;
}

int64_t UnlabelledPerBatch(const Recipe& recipe) { return (3 * recipe.batch_size + 1) / 2; }

}  // namespace

Batches::Batches(std::span<const EncodedExample> examples, size_t labelled, const Recipe& recipe)
    : labelled_(examples.first(labelled)),
      unlabelled_(examples.subspan(labelled)),
      seed_(recipe.run_seed()),
      epochs_(recipe.epochs),
      per_epoch_(BatchesPerEpoch(labelled, recipe)),
      // A few texts are not repeated more often than the labelled rows, which would drown those.
      unlabelled_per_batch_(std::min(UnlabelledPerBatch(recipe),
                                     (std::ssize(unlabelled_) + per_epoch_ - 1) / per_epoch_)) {}

size_t Batches::RoomForUnlabelled(size_t labelled, const Recipe& recipe) {
  return BatchesPerEpoch(labelled, recipe) * recipe.epochs * UnlabelledPerBatch(recipe);
}

std::vector<EncodedExample> Batches::At(int64_t step) {
  if (step / per_epoch_ != epoch_) {
    epoch_ = step / per_epoch_;
    order_.clear();
    for (const EncodedExample& example : labelled_) order_.push_back(&example);
    std::ranges::shuffle(order_, RandomFor(seed_, RandomStream::kOrder, epoch_));
  }
  const auto edge = [&](int64_t i) { return std::ssize(order_) * i / per_epoch_; };
  std::vector<EncodedExample> batch;
  for (int64_t i = edge(step % per_epoch_); i < edge(step % per_epoch_ + 1); ++i) {
    batch.push_back(*order_[i]);
  }
  for (int64_t i = 0; i < unlabelled_per_batch_; ++i) {
    batch.push_back(unlabelled_[(step * unlabelled_per_batch_ + i) % std::ssize(unlabelled_)]);
  }
  return batch;
}

}  // namespace noflip
