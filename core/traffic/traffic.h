#pragma once

#include <functional>

#include "core/serving/runtime.h"
#include "core/traffic/kept_texts.h"
#include "core/traffic/shadow.h"
#include "noflip/v1/prediction.pb.h"

namespace noflip {

inline constexpr int kMostTextsInRequest = 1024;

// A prediction's way in. Thread-safe.
class Traffic {
 public:
  explicit Traffic(Runtime& runtime)
      : runtime_(runtime), shadow_(runtime), kept_texts_(runtime.registry) {}

  // `abandoned` is that of Batcher::Request.
  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request,
                                              const std::function<bool()>& abandoned);

  KeptTexts& kept_texts() { return kept_texts_; }

 private:
  Runtime& runtime_;
  Shadow shadow_;
  KeptTexts kept_texts_;
};

// Answers texts through the batcher, `request.blend` set and `request.texts` left to this.
absl::StatusOr<std::vector<Answer>> AnswerInTurn(Batcher& batcher, Batcher::Request request,
                                                 std::span<const std::string_view> texts);

}  // namespace noflip
