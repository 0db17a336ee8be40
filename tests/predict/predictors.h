#pragma once

#include "core/backend/open_backend.h"
#include "core/predict/model_predictor.h"
#include "tests/checkpoint/tiny_checkpoint.h"

namespace noflip {

// A CPU backend with that many threads, which lives as long as the test program.
inline const Backend& Cpu(int threads = 1) {
  static const std::array kBackends = {MakeCpuBackend(1), MakeCpuBackend(2), MakeCpuBackend(3)};
  return *kBackends.at(threads - 1);
}

inline PredictorPtr PredictorOf(std::shared_ptr<const ModelWeights> weights,
                                const Backend& backend = Cpu()) {
  return ModelPredictor::Load(std::move(weights), backend).value();
}

// Runs all the texts in one call.
inline std::vector<Answer> Ask(const Predictor& predictor, const std::vector<std::string>& texts,
                               const AnswerOptions& options = {.top_k = 10},
                               const Yield& yield = {}) {
  std::vector<Encoding> encodings(texts.size());
  std::vector<const Encoding*> pointers(texts.size());
  for (size_t i = 0; i < texts.size(); ++i)
    pointers[i] = &(encodings[i] = predictor.Encode(texts[i]));
  return predictor.Run(pointers, options, yield).value();
}

}  // namespace noflip
