#include "core/evaluate/ensembles.h"

#include <algorithm>
#include <set>

#include "core/flips/count.h"
#include "core/flips/ensemble.h"

namespace noflip {
namespace {

using Ensemble = v1::Comparison::Ensemble;

// A new side, with the updates that have it.
struct NewSide {
  BlendKey key;
  std::vector<std::string> updates;
};

std::vector<NewSide> DistinctNewSides(std::span<const Target> updates) {
  std::vector<NewSide> sides;
  for (const Target& target : updates) {
    const BlendKey key(target.new_side);
    auto side =
        std::ranges::find_if(sides, [&](const NewSide& s) { return s.key.SameWeights(key); });
    if (side == sides.end()) side = sides.insert(side, {key, {}});
    side->updates.push_back(target.update->id());
  }
  return sides;
}

absl::StatusOr<Probabilities> Predict(BlendCache& blends, const BlendKey& key,
                                      std::span<const std::string> labels, const Rows& rows,
                                      const Pace& pace) {
  ASSIGN_OR_RETURN(const BlendPtr blend, blends.Borrow(key));
  Probabilities probabilities(labels, rows.size());
  size_t row = 0;
  RETURN_IF_ERROR(VisitAnswers(*blend, TextsOf(rows), {.top_k = static_cast<int>(labels.size())},
                               pace,
                               [&](const Answer& answer) { probabilities.Set(row++, answer); }));
  return probabilities;
}

Ensemble Summarize(Ensemble::Kind kind, std::span<const std::string> updates, int models,
                   const AnswerTable& table, double min_score) {
  Ensemble ensemble;
  ensemble.set_kind(kind);
  ensemble.mutable_updates()->Assign(updates.begin(), updates.end());
  ensemble.set_models(models);
  for (v1::Point& point : CountAllFlips(table, min_score)) {
    if (kind == Ensemble::KIND_NEW_MODELS) point.clear_alpha();
    *ensemble.add_points() = std::move(point);
  }
  return ensemble;
}

}  // namespace

std::vector<std::string> AllLabels(std::span<const Target> targets) {
  std::set<std::string> labels;
  for (const Target& target : targets) {
    for (const std::string& label : target.Labels()) labels.insert(label);
  }
  return {labels.begin(), labels.end()};
}

absl::StatusOr<std::vector<Ensemble>> MeasureEnsembles(BlendCache& blends,
                                                       std::span<const Target> updates,
                                                       const Rows& rows, const Pace& pace) {
  const double min_score = updates[0].model.min_score();
  const std::vector<std::string> labels = AllLabels(updates);
  const std::vector<NewSide> sides = DistinctNewSides(updates);
  const int models = static_cast<int>(sides.size());
  int pass = 0;
  const auto predict = [&](const BlendKey& key) {
    return Predict(blends, key, labels, rows, pace.Step(pass++, 1 + models));
  };
  ASSIGN_OR_RETURN(const Probabilities old, predict(BlendKey(updates[0].old_side)));
  const AnswerTable old_alone(rows, old.Answers());

  std::vector<Ensemble> ensembles;
  Probabilities mean_of_new(labels, rows.size());
  std::vector<std::string> in_mean;
  for (const NewSide& side : sides) {
    ASSIGN_OR_RETURN(const Probabilities fresh, predict(side.key));
    AnswerTable table = old_alone;
    for (int step = 0; step <= Alpha::kGridSteps; ++step) {
      const Alpha share = Alpha::OnGrid(step);
      Probabilities mean(labels, rows.size());
      mean.Add(old, share.value());
      mean.Add(fresh, 1 - share.value());
      table.AddBlend(share, mean.Answers());
    }
    ensembles.push_back(Summarize(Ensemble::KIND_OLD_WITH_NEW, side.updates, 2, table, min_score));
    mean_of_new.Add(fresh, 1.0 / models);
    in_mean.push_back(side.updates[0]);
  }
  if (models > 1) {
    AnswerTable table = old_alone;
    table.AddBlend(Alpha::New(), mean_of_new.Answers());
    ensembles.push_back(Summarize(Ensemble::KIND_NEW_MODELS, in_mean, models, table, min_score));
  }
  return ensembles;
}

}  // namespace noflip
