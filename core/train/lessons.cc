#include "core/train/lessons.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/train/random.h"

namespace noflip {

absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   const std::vector<std::string>& labels,
                                                   std::span<const Example> examples) {
  if (examples.empty()) {
    return absl::InvalidArgumentError("there are no rows to train on; give some with labels");
  }
  absl::flat_hash_map<std::string_view, size_t> rows;
  for (size_t row = 0; row < labels.size(); ++row) rows[labels[row]] = row;
  std::vector<Lesson> lessons;
  lessons.reserve(examples.size());
  for (const Example& example : examples) {
    const auto row = rows.find(example.label);
    if (row == rows.end()) {
      return absl::InvalidArgumentError(absl::StrCat("the label ", Quoted(example.label), " of ",
                                                     Quoted(example.text), " is not the model's"));
    }
    if (!std::isfinite(example.weight) || example.weight < 0) {
      return absl::InvalidArgumentError(absl::StrCat("the weight of ", Quoted(example.text),
                                                     " must be 0 or more, not ", example.weight));
    }
    lessons.push_back({network.tokenizer().Encode(example.text, network.max_tokens()), row->second,
                       example.weight});
  }
  return lessons;
}

Batches::Batches(std::span<const Lesson> lessons, const Recipe& recipe)
    : lessons_(lessons),
      seed_(recipe.seed),
      epochs_(recipe.epochs),
      per_epoch_((std::ssize(lessons) + recipe.batch_size - 1) / recipe.batch_size) {}

std::vector<const Lesson*> Batches::At(int64_t step) {
  if (step / per_epoch_ != epoch_) {
    epoch_ = step / per_epoch_;
    order_.clear();
    for (const Lesson& lesson : lessons_) order_.push_back(&lesson);
    std::ranges::shuffle(order_, RandomFor(seed_, Draw::kOrder, epoch_));
  }
  const auto edge = [&](int64_t i) { return order_.begin() + std::ssize(order_) * i / per_epoch_; };
  return {edge(step % per_epoch_), edge(step % per_epoch_ + 1)};
}

}  // namespace noflip
