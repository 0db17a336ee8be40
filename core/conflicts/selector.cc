#include "core/conflicts/selector.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/train/train.h"

namespace noflip {
namespace {

constexpr std::string_view kUnchanged = "unchanged";
constexpr double kMostCorrection = 20;

std::string ClassOf(std::optional<size_t> change) {
  return change ? absl::StrCat(*change) : std::string(kUnchanged);
}

absl::StatusOr<NetworkPtr> TrainSelector(const Network& live, size_t changes,
                                         std::span<const Sample> samples, uint32_t seed,
                                         const Device& device, const Pace& pace) {
  std::vector<std::string> classes = {ClassOf(std::nullopt)};
  for (size_t change = 0; change < changes; ++change) classes.push_back(ClassOf(change));
  std::vector<Example> examples;
  for (const Sample& sample : samples)
    examples.push_back({sample.row.text(), ClassOf(sample.change)});
  const NetworkPtr start = live.EncoderFor(TaskKind::kSelect);
  Recipe recipe = DefaultRecipe(kFinetune, start->config(), examples.size(), /*adds_labels=*/true);
  recipe.head_learning_rate = std::max(1e-3, 5 * recipe.learning_rate);
  recipe.seed = seed;
  return Train(start, classes, examples, recipe, device,
               {.progress = pace.progress, .yield = pace.yield});
}

// The likeliest change that may affect a row, and its odds against none.
struct Guess {
  size_t change = 0;
  std::string source;
  double odds = -1;
};

Guess GuessFrom(const Answer& answer, const Changes& changes, const v1::Row& row) {
  const auto score = [&](std::optional<size_t> change) {
    return std::ranges::find(answer.top, ClassOf(change), &ScoredLabel::label)->score + 1e-9;
  };
  Guess best;
  for (size_t change = 0; change < changes.size(); ++change) {
    const std::optional<std::string> source = changes[change].SourceIn(row.label());
    const double odds = score(change) / score(std::nullopt);
    if (source && odds > best.odds) best = {change, *source, odds};
  }
  return best;
}

// Changed rows against unchanged ones, with one more of each.
struct Tally {
  double changed = 1;
  double unchanged = 1;

  void Add(bool is_changed) { ++(is_changed ? changed : unchanged); }
  double odds() const { return changed / unchanged; }
};

}  // namespace

absl::StatusOr<Verdicts> SelectStale(const NetworkPtr& live, const Changes& changes,
                                     std::span<const Sample> samples, const Rows& suspects,
                                     uint32_t seed, const Device& device, const Pace& pace) {
  Verdicts verdicts;
  if (suspects.empty() || samples.empty()) return verdicts;
  ASSIGN_OR_RETURN(const NetworkPtr network,
                   TrainSelector(*live, changes.size(), samples, seed, device, pace.Step(0, 2)));
  ASSIGN_OR_RETURN(const BlendPtr selector, Blend::Prepare(network, network, Alpha::New(), device));
  std::vector<Guess> guesses;
  RETURN_IF_ERROR(
      VisitAnswers(*selector, TextsOf(suspects), {.top_k = static_cast<int>(changes.size()) + 1},
                   pace.Step(1, 2), [&](const Answer& answer) {
                     guesses.push_back(GuessFrom(answer, changes, suspects[guesses.size()]));
                   }));

  // About half of the samples are changed, but of the old rows it may be a fiftieth or nearly all.
  // So the odds are corrected by the share that the selector itself finds.
  std::vector<Tally> trained(changes.size());
  for (size_t change = 0; change < changes.size(); ++change) {
    for (const Sample& sample : samples) {
      const bool own = sample.change ? sample.change == change
                                     : changes[change].SourceIn(sample.row.label()).has_value();
      if (own) trained[change].Add(sample.change.has_value());
    }
  }
  std::map<std::pair<size_t, std::string>, Tally> found;
  for (const Guess& guess : guesses) found[{guess.change, guess.source}].Add(guess.odds > 1);

  for (size_t i = 0; i < suspects.size(); ++i) {
    const auto& [change, source, plain_odds] = guesses[i];
    const double correction = found[{change, source}].odds() / trained[change].odds();
    const double odds = plain_odds * std::clamp(correction, 1 / kMostCorrection, kMostCorrection);
    if (odds <= 1) continue;
    verdicts[VerdictKey(suspects[i])] = {change, odds / (1 + odds),
                                         changes[change].Relabel(suspects[i].label()).value_or("")};
  }
  return verdicts;
}

}  // namespace noflip
