#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/progress.h"
#include "core/flips/answer_table.h"
#include "core/serving/blend_cache.h"

// Passes over rows, on the caller's thread.
namespace noflip {

// How a long pass reports, and gives way to requests. The default does neither.
struct Pace {
  Progress progress = IgnoreProgress;
  std::function<void()> yield;

  // The pace of step `index` among `count` equal ones.
  Pace Step(int64_t index, int64_t count) const;
};

// What a pass asks for, besides each text's answer. As in Blend::Run.
struct Detail {
  int top_k = 0;
  std::span<const std::string_view> truths;
};

// Hands over each text's answer in order, and keeps none.
absl::Status VisitAnswers(const Blend& blend, std::span<const std::string_view> texts,
                          const Detail& detail, const Pace& pace,
                          const std::function<void(Answer)>& visit);

absl::StatusOr<std::vector<Answer>> AnswerTexts(const Blend& blend,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace = {});
absl::StatusOr<std::vector<Answer>> AnswerTexts(BlendCache& blends, const BlendKey& key,
                                                std::span<const std::string_view> texts,
                                                const Pace& pace = {});

// The answers to labelled rows, with their losses.
absl::StatusOr<std::vector<Answer>> GradeRows(const Blend& blend, std::span<const v1::Row> rows,
                                              const Pace& pace);

// Those of `old_key`, and of `keys` by rising alpha.
absl::StatusOr<AnswerTable> AnswerRows(BlendCache& blends, const BlendKey& old_key,
                                       std::span<const BlendKey> keys,
                                       std::span<const v1::Row> rows, const Pace& pace = {});

}  // namespace noflip
