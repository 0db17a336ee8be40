#include "core/evaluate/answers.h"

#include "core/evaluate/label_names.h"
#include "core/store/rows.h"

namespace noflip {

absl::StatusOr<std::vector<Answer>> AnswerTexts(PredictorCache& predictors, const WeightsKey& key,
                                                std::span<const std::string_view> texts,
                                                const ProgressCallback& progress) {
  if (texts.empty()) return std::vector<Answer>();
  ASSIGN_OR_RETURN(const PredictorPtr predictor, predictors.Borrow(key));
  return predictor->Predict(texts, {}, progress);
}

absl::StatusOr<std::vector<Answer>> AnswerWithLosses(const Predictor& predictor,
                                                     std::span<const v1::Row> rows,
                                                     const ProgressCallback& progress) {
  std::vector<std::string_view> truths;
  truths.reserve(rows.size());
  for (const v1::Row& row : rows) truths.emplace_back(row.label());
  return predictor.Predict(TextsOf(rows), {.truths = truths}, progress);
}

absl::StatusOr<AnswerTable> AnswerRows(PredictorCache& predictors, const WeightsKey& old_key,
                                       std::span<const WeightsKey> keys,
                                       std::span<const v1::Row> rows,
                                       const ProgressCallback& progress) {
  const auto differs = [&](const WeightsKey& key) {
    return key.content_id() != old_key.content_id();
  };
  const int64_t passes = 1 + std::ranges::count_if(keys, differs);
  int64_t pass = 0;
  const auto grade = [&](const WeightsKey& key) -> absl::StatusOr<std::vector<Answer>> {
    if (rows.empty()) return std::vector<Answer>();
    ASSIGN_OR_RETURN(const PredictorPtr predictor, predictors.Borrow(key));
    return AnswerWithLosses(*predictor, rows, progress.Step(pass++, passes));
  };
  ASSIGN_OR_RETURN(const std::vector<Answer> old_answers, grade(old_key));
  AnswerTable table(rows, old_answers);
  for (const WeightsKey& key : keys) {
    if (!differs(key)) {
      table.AddBlend(key.alpha(), old_answers);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Answer> answers, grade(key));
    table.AddBlend(key.alpha(), answers);
  }
  return table;
}

absl::StatusOr<AnswerTable> AnswerAgainst(PredictorCache& predictors, const Servable& target,
                                          const WeightsKey& old, std::span<const v1::Row> rows,
                                          const ProgressCallback& progress) {
  const WeightsKey key = target.key();
  ASSIGN_OR_RETURN(AnswerTable table, AnswerRows(predictors, old, {&key, 1}, rows, progress));
  const LabelNames names(target);
  table.RenameOld([&](const std::string& answer) { return names.CurrentName(answer); });
  return table;
}

}  // namespace noflip
