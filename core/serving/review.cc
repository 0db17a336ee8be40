#include "core/serving/review.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "core/base/hash.h"
#include "core/base/reasons.h"
#include "core/evaluate/changed_answers.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/review_sheet.h"
#include "core/flips/proposal.h"
#include "core/store/collected_rows.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

constexpr int kMaxTextsLookedAt = 10'000;
constexpr int kDefaultLimit = 150;
constexpr int kMaxLimit = 1000;
// Two texts are near-copies if they share this part of all their distinct tokens. That takes in a
// word added to a text of three, but not a word replaced in a text of five.
constexpr double kNearCopyShare = 0.75;

using Requests = std::vector<KeptText>;

std::vector<std::string_view> ViewsOf(const Requests& kept) {
  std::vector<std::string_view> texts;
  texts.reserve(kept.size());
  for (const KeptText& one : kept) texts.emplace_back(one.text);
  return texts;
}

// Removes the texts that have a label already, or that the model reads as one of those.
absl::Status DropLabelled(Registry& registry, PredictorCache& predictors, const Servable& live,
                          Requests& kept) {
  ASSIGN_OR_RETURN(const TextKey key, KeyByTokens(predictors, live.new_side));
  absl::flat_hash_set<uint64_t> labelled;
  ASSIGN_OR_RETURN(const Rows feedback,
                   ReadCollectedRows(registry, kFeedbackKind, live.model.name()));
  ASSIGN_OR_RETURN(const std::vector<v1::Pin> pins, registry.List<v1::Pin>(live.model.name()));
  for (const v1::Row& row : feedback) labelled.insert(key(row.text()));
  for (const v1::Pin& pin : pins) labelled.insert(key(pin.text()));
  for (const std::string& dataset : {live.train_dataset(), live.dev_dataset()}) {
    for (const v1::Row& row : ReadDataset(registry, dataset).value_or(Rows()))
      labelled.insert(key(row.text()));
  }
  std::erase_if(kept, [&](const KeptText& one) { return labelled.contains(key(one.text)); });
  return absl::OkStatus();
}

// The tokens that every text has do not count.
std::vector<int32_t> DistinctTokens(const Predictor& reader, std::string_view text) {
  const std::vector<int32_t> ids = reader.Encode(text).ids;
  std::set<int32_t> distinct(ids.begin(), ids.end());
  for (const int32_t id : reader.Encode("").ids) distinct.erase(id);
  return {distinct.begin(), distinct.end()};
}

bool AreNearCopies(const std::vector<int32_t>& a, const std::vector<int32_t>& b) {
  std::vector<int32_t> shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return static_cast<double>(shared.size()) >=
         kNearCopyShare * static_cast<double>(a.size() + b.size() - shared.size());
}

absl::Status PickLeastSure(const Predictor& predictor, const Requests& kept, int limit,
                           const ProgressCallback& progress, v1::ReviewSheet& sheet) {
  ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                   predictor.Predict(ViewsOf(kept), {}, progress));
  const auto score = [&](size_t i) { return answers[i].rejected_score.value_or(answers[i].score); };
  std::vector<size_t> order(kept.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, score);
  std::vector<std::vector<int32_t>> picked;
  for (const size_t i : order) {
    const std::vector<int32_t> tokens = DistinctTokens(predictor, kept[i].text);
    const auto copy = std::ranges::find_if(
        picked, [&](const auto& other) { return AreNearCopies(tokens, other); });
    if (copy != picked.end()) {
      v1::ReviewSheet::Item& item = *sheet.mutable_items(static_cast<int>(copy - picked.begin()));
      item.set_requests(item.requests() + kept[i].requests);
    } else if (sheet.items_size() < limit) {
      picked.push_back(tokens);
      v1::ReviewSheet::Item& item = *sheet.add_items();
      item.set_id(UnsureRowId(sheet.release(), sheet.items_size()));
      item.set_text(kept[i].text);
      item.set_requests(kept[i].requests);
      item.set_live_answer(answers[i].label);
      item.set_live_score(score(i));
    }
  }
  return absl::OkStatus();
}

// Draws requests without replacement, until they have `limit` different texts. In effect each
// request has a random number from 0 to 1, and those below a cutoff are drawn. The numbers follow
// from the text and the update, so asking again gives the same sheet, and a higher limit only adds
// rows.
void DrawChanged(const LiveModel& live, const Requests& kept, const AnswerPairs& answers, int limit,
                 v1::ReviewSheet& sheet) {
  const auto random_for = [&](size_t i) {
    return std::mt19937_64(StableHash(sheet.update() + kept[i].text));
  };
  std::vector<std::pair<double, size_t>>
      changed;  // With the lowest number among the text's requests.
  for (size_t i = 0; i < kept.size(); ++i) {
    if (!answers.Differ(i) || live.overrides.Find(kept[i].text, sheet.release()) != nullptr)
      continue;
    const double uniform = std::ldexp(static_cast<double>(random_for(i)() >> 11), -53);
    changed.emplace_back(-std::expm1(std::log1p(-uniform) / kept[i].requests), i);
    sheet.set_changed_requests(sheet.changed_requests() + kept[i].requests);
  }
  std::ranges::sort(changed);
  const double cutoff = std::ssize(changed) > limit ? changed[limit].first : 1;
  changed.resize(std::min<size_t>(changed.size(), limit));
  const SheetDraw draw{sheet.update(),           absl::StrCat(sheet.alpha()),
                       sheet.release(),          sheet.requests(),
                       sheet.changed_requests(), static_cast<int>(changed.size())};
  for (const auto& [lowest, i] : changed) {
    std::mt19937_64 random = random_for(i);
    random.discard(1);
    const int draws = 1 + std::binomial_distribution(kept[i].requests - 1,
                                                     (cutoff - lowest) / (1 - lowest))(random);
    v1::ReviewSheet::Item& item = *sheet.add_items();
    item.set_id(SheetRowId(draw, draws, sheet.items_size()));
    item.set_text(kept[i].text);
    item.set_requests(kept[i].requests);
    item.set_live_answer(answers.before[i].label);
    item.set_live_score(answers.before[i].rejected_score.value_or(answers.before[i].score));
    item.set_answer(answers.after[i].label);
    item.set_score(answers.after[i].rejected_score.value_or(answers.after[i].score));
  }
}

}  // namespace

absl::StatusOr<v1::ReviewSheet> Review(Registry& registry, PredictorCache& predictors,
                                       LiveModels& models, const v1::ReviewRequest& request,
                                       const ProgressCallback& progress) {
  const std::string& model = request.model();
  if (request.limit() < 0 || request.limit() > kMaxLimit)
    return Refuse("limit must be from 1 to 1,000, not ", request.limit());
  if (request.has_alpha() && request.update().empty())
    return Refuse("an alpha needs an update to review");
  const int limit = request.limit() > 0 ? request.limit() : kDefaultLimit;
  models.CatchUp(model);
  ASSIGN_OR_RETURN(const std::shared_ptr<const LiveModel> live, models.Get(model));
  ASSIGN_OR_RETURN(const PredictorPtr predictor, live->predictor);
  ASSIGN_OR_RETURN(Requests kept, ReadKeptTexts(registry, model, kMaxTextsLookedAt));
  if (kept.empty()) {
    return WithReason(absl::FailedPreconditionError(model + " has kept no texts"),
                      reasons::kNoKeptTexts, {{"model", model}});
  }
  v1::ReviewSheet sheet;
  sheet.set_model(model);
  sheet.set_release(live->model.release());
  sheet.set_texts(static_cast<int>(kept.size()));
  for (const KeptText& one : kept) sheet.set_requests(sheet.requests() + one.requests);
  if (request.update().empty()) {
    RETURN_IF_ERROR(DropLabelled(registry, predictors, live->target, kept));
    RETURN_IF_ERROR(PickLeastSure(*predictor, kept, limit, progress, sheet));
    return sheet;
  }

  Which which{.update = request.update()};
  if (live->canary && live->model.canary().update() == request.update())
    which.alpha = live->model.canary().alpha();
  if (request.has_alpha()) which.alpha = request.alpha();
  ASSIGN_OR_RETURN(Servable candidate, Resolve(registry, model, which));
  if (!which.alpha) candidate.alpha = AlphaToReview(candidate.alpha);
  if (candidate.Name() == live->target.Name())
    return absl::FailedPreconditionError(candidate.Name() +
                                         " is live, so it answers nothing differently");
  sheet.set_update(request.update());
  sheet.set_alpha(candidate.alpha.value());
  ASSIGN_OR_RETURN(
      const AnswerPairs answers,
      AnswerBeforeAndAfter(predictors, live->target, candidate, ViewsOf(kept), progress));
  DrawChanged(*live, kept, answers, limit, sheet);
  return sheet;
}

}  // namespace noflip
