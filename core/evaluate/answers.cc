#include "core/evaluate/answers.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/store/rows.h"

namespace noflip {
namespace {

constexpr size_t kTokensBetweenReports = 2048;

}  // namespace

Pace Pace::Step(int64_t index, int64_t count) const {
  return {[index, count, whole = progress](int64_t done, int64_t total) {
            return whole(index * total + done, count * total);
          },
          yield};
}

absl::StatusOr<std::vector<Answer>> AnswerTexts(const Blend& blend,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace) {
  std::vector<Answer> all;
  all.reserve(texts.size());
  while (all.size() < texts.size()) {
    std::vector<Encoding> encodings;
    size_t tokens = 0;
    for (size_t i = all.size(); i < texts.size() && tokens < kTokensBetweenReports; ++i) {
      tokens += encodings.emplace_back(blend.Encode(texts[i])).ids.size();
    }
    std::vector<const Encoding*> batch;
    batch.reserve(encodings.size());
    for (const Encoding& encoding : encodings) batch.push_back(&encoding);
    ASSIGN_OR_RETURN(std::vector<Answer> answers, blend.Run(batch, 0, pace.yield));
    std::ranges::move(answers, std::back_inserter(all));
    RETURN_IF_ERROR(pace.progress(std::ssize(all), std::ssize(texts)));
  }
  return all;
}

absl::StatusOr<std::vector<Answer>> AnswerTexts(BlendCache& blends, const BlendKey& key,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace) {
  if (texts.empty()) return std::vector<Answer>();
  ASSIGN_OR_RETURN(const BlendPtr blend, blends.Borrow(key));
  return AnswerTexts(*blend, texts, pace);
}

absl::StatusOr<AnswerTable> AnswerRows(BlendCache& blends, const BlendKey& old_key,
                                       std::span<const BlendKey> keys,
                                       std::span<const v1::Row> rows, const Pace& pace) {
  const std::vector<std::string_view> texts = TextsOf(rows);
  const auto differs = [&](const BlendKey& key) {
    return key.content_id() != old_key.content_id();
  };
  const int64_t passes = 1 + std::ranges::count_if(keys, differs);
  int64_t pass = 0;
  ASSIGN_OR_RETURN(const std::vector<Answer> old_answers,
                   AnswerTexts(blends, old_key, texts, pace.Step(pass++, passes)));
  AnswerTable table(rows, old_answers);
  for (const BlendKey& key : keys) {
    if (!differs(key)) {
      table.AddBlend(key.alpha(), old_answers);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                     AnswerTexts(blends, key, texts, pace.Step(pass++, passes)));
    table.AddBlend(key.alpha(), answers);
  }
  return table;
}

}  // namespace noflip
