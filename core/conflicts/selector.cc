#include "core/conflicts/selector.h"

#include <algorithm>

#include "core/arch/architecture.h"
#include "core/base/status.h"
#include "core/predict/model_predictor.h"
#include "core/tasks/classify.h"
#include "core/train/train.h"

namespace noflip {
namespace {

constexpr std::string_view kUnchanged = "unchanged";
// The prior moves a row's odds by at most this factor, so that it cannot overrule a sure selector.
constexpr double kMaxCorrection = 20;

// The selector is a task of its own, with one hidden layer on the mean of a text's states. It is
// never stored, so the table of tasks does not list it.
class Selector final : public Classifier {
 public:
  Layout HeadLayout(const EncoderConfig& config, int64_t labels) const override {
    constexpr int64_t kWidth = 512;
    Layout layout;
    AddLayer(layout,
             {.name = "head.dense", .shape = {kWidth, config.Int(kHiddenSize)}, .head_rate = true});
    AddLayer(layout,
             {.name = "head.out", .shape = {labels, kWidth}, .by_label = true, .head_rate = true});
    return layout;
  }

  Graph BuildGraph(const EncoderConfig& config) const override {
    Graph graph;
    const double dropout = config.Real(kHeadDropout);
    Graph::Id x = graph.MeanOfTokens(config.architecture->encode(config, Tokens::kAll, graph));
    if (config.architecture->classifier.drops_input) x = graph.Drop(x, dropout);
    graph.Linear("head.out", graph.Drop(graph.Linear("head.dense", x, Activation::kRelu), dropout));
    return graph;
  }
};

std::string ClassOf(std::optional<size_t> change) {
  return change ? absl::StrCat(*change) : std::string(kUnchanged);
}

absl::StatusOr<CheckpointPtr> TrainSelector(const LoadedCheckpoint& live, size_t changes,
                                            std::span<const Sample> samples, uint32_t seed,
                                            const Backend& backend,
                                            const ProgressCallback& progress) {
  std::vector<std::string> classes = {ClassOf(std::nullopt)};
  for (size_t change = 0; change < changes; ++change) classes.push_back(ClassOf(change));
  std::vector<Example> examples;
  for (const Sample& sample : samples)
    examples.push_back({sample.row.text(), ClassOf(sample.change)});
  static const Selector kSelector;
  const CheckpointPtr start = live.EncoderFor(kSelector);
  Recipe recipe = DefaultRecipe(kFinetune, start->config(), examples.size(), /*adds_labels=*/true);
  recipe.head_learning_rate = std::max(1e-3, 5 * recipe.learning_rate);
  recipe.seed = seed;
  return Train(start, classes, examples, recipe, backend,
               {.progress = progress.report, .yield = progress.yield});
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

// Counts changed and unchanged rows, with add-one smoothing.
struct Tally {
  double changed = 1;
  double unchanged = 1;

  void Add(bool is_changed) { ++(is_changed ? changed : unchanged); }
  double odds() const { return changed / unchanged; }
};

}  // namespace

absl::StatusOr<Verdicts> SelectStale(const CheckpointPtr& live, const Changes& changes,
                                     std::span<const Sample> samples, const Rows& suspects,
                                     uint32_t seed, const Backend& backend,
                                     const ProgressCallback& progress) {
  Verdicts verdicts;
  if (suspects.empty() || samples.empty()) return verdicts;
  ASSIGN_OR_RETURN(
      const CheckpointPtr checkpoint,
      TrainSelector(*live, changes.size(), samples, seed, backend, progress.Step(0, 2)));
  ASSIGN_OR_RETURN(const PredictorPtr selector, ModelPredictor::Load(checkpoint, backend));
  std::vector<Guess> guesses;
  RETURN_IF_ERROR(selector->ForEachAnswer(
      TextsOf(suspects), {.top_k = static_cast<int>(changes.size()) + 1}, progress.Step(1, 2),
      [&](const Answer& answer) {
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
    const double odds = plain_odds * std::clamp(correction, 1 / kMaxCorrection, kMaxCorrection);
    if (odds <= 1) continue;
    verdicts[VerdictKey(suspects[i])] = {change, odds / (1 + odds),
                                         changes[change].Relabel(suspects[i].label()).value_or("")};
  }
  return verdicts;
}

}  // namespace noflip
