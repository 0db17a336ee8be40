// A soup of two fine-tuning runs, on rows that vary from step to step.
//
// Old knows its own rows by heart, so they give no gradient, and the new rows alone would move its
// boundaries. Varied rows are learnt afresh, which makes a more accurate candidate; and the soup
// takes out much of the noise that they add. It is not the default, since a row that loses a word
// such as "not" keeps a label that is then wrong.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "absl/strings/ascii.h"
#include "core/train/callback.h"
#include "core/train/label_words.h"
#include "core/train/random.h"

namespace noflip {
namespace {

constexpr double kSpliceRate = 0.3;
constexpr double kOmitRate = 0.15;

using Ids = std::vector<int32_t>;

// From 0 up to 1. The standard distributions differ between libraries.
double Uniform(std::mt19937& random) { return static_cast<double>(random()) * 0x1p-32; }

// The first and last id are the tokenizer's own, and the others the text's.
int64_t CountTokens(const Ids& ids) { return std::ssize(ids) - 2; }

// The first `share` of one text, and the rest of the other. No longer than the longer one.
Ids Splice(const Ids& first, const Ids& second, double share) {
  const auto cut = [&](const Ids& ids) {
    return ids.begin() + 1 + std::lround(share * static_cast<double>(CountTokens(ids)));
  };
  Ids spliced(first.begin(), cut(first));
  spliced.insert(spliced.end(), cut(second), second.end());
  if (spliced.size() > std::max(first.size(), second.size())) spliced.erase(spliced.end() - 2);
  return spliced;
}

// Never all of its tokens.
Ids OmitSome(const Ids& ids, std::mt19937& random) {
  Ids kept = {ids.front()};
  std::copy_if(ids.begin() + 1, ids.end() - 1, std::back_inserter(kept),
               [&](int32_t) { return Uniform(random) >= kOmitRate; });
  kept.push_back(ids.back());
  return CountTokens(kept) > 0 ? kept : ids;
}

class Varied final : public TrainerCallback {
 public:
  explicit Varied(const TrainerState& state) : seed_(state.recipe.run_seed()) {
    for (const EncodedExample& example : state.examples) {
      if (CountTokens(example.text.ids) > 0)
        by_label_[LabelOf(example)].push_back(&example.text.ids);
    }
  }

  void BeforeForward(int64_t step, std::vector<EncodedExample>& batch) override {
    std::mt19937 random = RandomFor(seed_, RandomStream::kMethod, step);
    for (EncodedExample& example : batch) {
      Ids& ids = example.text.ids;
      if (CountTokens(ids) <= 0) continue;
      if (!example.actions.empty() && Uniform(random) < kSpliceRate) {
        const std::vector<const Ids*>& others = by_label_.at(LabelOf(example));
        const Ids& other = *others[random() % others.size()];
        ids = Splice(ids, other, 0.25 + 0.5 * Uniform(random));
      }
      ids = OmitSome(ids, random);
    }
  }

 private:
  using Label = std::pair<size_t, int32_t>;
  static Label LabelOf(const EncodedExample& example) {
    return {example.head, example.actions.at(0).index};
  }

  uint32_t seed_;
  std::map<Label, std::vector<const Ids*>> by_label_;
};

}  // namespace

extern const Method kVaried = {.name = "varied",
                               .small = {6, 7e-5, 1.5e-2},
                               .own_pooled_defaults = true,
                               .soup = 2,
                               .extra_examples = LabelsAsRows,
                               .callback = Make<Varied>,
                               .needs_label_probabilities = true,
                               .needs_single_texts = true};

}  // namespace noflip
