#include "core/evaluate/answers.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/store/rows.h"

namespace noflip {
namespace {

constexpr size_t kTokensBetweenReports = 2048;

absl::StatusOr<std::vector<Answer>> Collect(const Blend& blend,
                                            std::span<const std::string_view> texts,
                                            const Detail& detail, const Pace& pace) {
  std::vector<Answer> all;
  all.reserve(texts.size());
  RETURN_IF_ERROR(VisitAnswers(blend, texts, detail, pace,
                               [&](Answer answer) { all.push_back(std::move(answer)); }));
  return all;
}

}  // namespace

Pace Pace::Step(int64_t index, int64_t count) const {
  return {[index, count, whole = progress](int64_t done, int64_t total) {
            return whole(index * total + done, count * total);
          },
          yield};
}

absl::Status VisitAnswers(const Blend& blend, std::span<const std::string_view> texts,
                          const Detail& detail, const Pace& pace,
                          const std::function<void(Answer)>& visit) {
  for (size_t done = 0; done < texts.size();) {
    std::vector<Encoding> encodings;
    size_t tokens = 0;
    for (size_t i = done; i < texts.size() && tokens < kTokensBetweenReports; ++i) {
      tokens += encodings.emplace_back(blend.Encode(texts[i])).ids.size();
    }
    std::vector<const Encoding*> batch;
    batch.reserve(encodings.size());
    for (const Encoding& encoding : encodings) batch.push_back(&encoding);
    const auto truths =
        detail.truths.empty() ? detail.truths : detail.truths.subspan(done, batch.size());
    ASSIGN_OR_RETURN(std::vector<Answer> answers,
                     blend.Run(batch, detail.top_k, pace.yield, truths));
    for (Answer& answer : answers) visit(std::move(answer));
    done += batch.size();
    RETURN_IF_ERROR(pace.progress(static_cast<int64_t>(done), std::ssize(texts)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Answer>> AnswerTexts(const Blend& blend,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace) {
  return Collect(blend, texts, {}, pace);
}

absl::StatusOr<std::vector<Answer>> AnswerTexts(BlendCache& blends, const BlendKey& key,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace) {
  if (texts.empty()) return std::vector<Answer>();
  ASSIGN_OR_RETURN(const BlendPtr blend, blends.Borrow(key));
  return AnswerTexts(*blend, texts, pace);
}

absl::StatusOr<std::vector<Answer>> GradeRows(const Blend& blend, std::span<const v1::Row> rows,
                                              const Pace& pace) {
  std::vector<std::string_view> truths;
  truths.reserve(rows.size());
  for (const v1::Row& row : rows) truths.emplace_back(row.label());
  return Collect(blend, TextsOf(rows), {.truths = truths}, pace);
}

absl::StatusOr<AnswerTable> AnswerRows(BlendCache& blends, const BlendKey& old_key,
                                       std::span<const BlendKey> keys,
                                       std::span<const v1::Row> rows, const Pace& pace) {
  const auto differs = [&](const BlendKey& key) {
    return key.content_id() != old_key.content_id();
  };
  const int64_t passes = 1 + std::ranges::count_if(keys, differs);
  int64_t pass = 0;
  const auto grade = [&](const BlendKey& key) -> absl::StatusOr<std::vector<Answer>> {
    if (rows.empty()) return std::vector<Answer>();
    ASSIGN_OR_RETURN(const BlendPtr blend, blends.Borrow(key));
    return GradeRows(*blend, rows, pace.Step(pass++, passes));
  };
  ASSIGN_OR_RETURN(const std::vector<Answer> old_answers, grade(old_key));
  AnswerTable table(rows, old_answers);
  for (const BlendKey& key : keys) {
    if (!differs(key)) {
      table.AddBlend(key.alpha(), old_answers);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Answer> answers, grade(key));
    table.AddBlend(key.alpha(), answers);
  }
  return table;
}

}  // namespace noflip
