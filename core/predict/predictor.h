#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/predict/progress_callback.h"
#include "core/tasks/task.h"

namespace noflip {

// Turns texts into scored answers. Whatever runs a model does so through this interface, and need
// not know whether it is a checkpoint, a blend or an ensemble. Immutable and thread-safe.
class Predictor {
 public:
  virtual ~Predictor() = default;

  // The labels that it can answer, each once.
  virtual const std::vector<std::string>& labels() const = 0;

  virtual const Task& task() const { return *Tasks().front(); }
  // What the probabilities in its answers are for. They are its labels, or a tagger's tags.
  virtual const std::vector<std::string>& outputs() const { return labels(); }

  // The memory that it owns, for a cache's budget.
  virtual size_t bytes() const { return 0; }

  // Prepares a text for Run. This is a step of its own so that each caller's thread can tokenise,
  // and a batch can be sized by its tokens.
  virtual Encoding Encode(std::string_view text) const = 0;

  // Answers any number of texts that this predictor has encoded, in their order. On the CPU an
  // answer's bits depend neither on the other texts nor on the number of threads.
  virtual absl::StatusOr<std::vector<Answer>> Run(std::span<const Encoding* const> texts,
                                                  const AnswerOptions& options,
                                                  const Yield& yield) const = 0;

  // Encodes and runs texts a few at a time on the caller's thread, and hands over each answer in
  // turn.
  absl::Status ForEachAnswer(std::span<const std::string_view> texts, const AnswerOptions& options,
                             const ProgressCallback& progress,
                             absl::FunctionRef<void(Answer)> visit) const;

  // The same, returning all the answers.
  absl::StatusOr<std::vector<Answer>> Predict(std::span<const std::string_view> texts,
                                              const AnswerOptions& options = {},
                                              const ProgressCallback& progress = {}) const;
};

using PredictorPtr = std::shared_ptr<const Predictor>;

}  // namespace noflip
