#include "core/predict/predictor.h"

#include <deque>

#include "core/base/status.h"

namespace noflip {

absl::Status Predictor::ForEachAnswer(std::span<const std::string_view> texts,
                                      const AnswerOptions& options,
                                      const ProgressCallback& progress,
                                      absl::FunctionRef<void(Answer)> visit) const {
  constexpr size_t kTokensBetweenReports = 2048;
  for (size_t done = 0; done < texts.size();) {
    std::deque<Encoding> encodings;
    std::vector<const Encoding*> batch;
    for (size_t tokens = 0; done + batch.size() < texts.size() && tokens < kTokensBetweenReports;) {
      batch.push_back(&encodings.emplace_back(Encode(texts[done + batch.size()])));
      tokens += batch.back()->ids.size();
    }
    AnswerOptions for_batch = options;
    if (!options.truths.empty()) for_batch.truths = options.truths.subspan(done, batch.size());
    ASSIGN_OR_RETURN(std::vector<Answer> answers, Run(batch, for_batch, progress.yield));
    for (Answer& answer : answers) visit(std::move(answer));
    done += batch.size();
    RETURN_IF_ERROR(progress.report(static_cast<int64_t>(done), std::ssize(texts)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Answer>> Predictor::Predict(std::span<const std::string_view> texts,
                                                       const AnswerOptions& options,
                                                       const ProgressCallback& progress) const {
  std::vector<Answer> all;
  all.reserve(texts.size());
  RETURN_IF_ERROR(ForEachAnswer(texts, options, progress,
                                [&](Answer answer) { all.push_back(std::move(answer)); }));
  return all;
}

}  // namespace noflip
