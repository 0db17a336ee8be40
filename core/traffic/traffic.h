#pragma once

#include "core/serving/runtime.h"
#include "core/traffic/intake.h"
#include "core/traffic/kept_texts.h"
#include "core/traffic/shadow.h"
#include "noflip/v1/prediction.pb.h"

namespace noflip {

inline constexpr int kMostTextsInRequest = 1024;

// A prediction's way in. Thread-safe.
class Traffic {
 public:
  struct Asker {
    // If not, a request that names an alpha or any weights is PERMISSION_DENIED, live or not, so
    // that no release changes what is allowed.
    bool may_preview = false;
    bool may_see_unreleased = false;
    Intake::Abandoned abandoned;
  };

  explicit Traffic(Runtime& runtime)
      : runtime_(runtime), intake_(runtime), shadow_(runtime), kept_texts_(runtime.registry) {}

  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request,
                                              const Asker& asker);

  Intake& intake() { return intake_; }
  KeptTexts& kept_texts() { return kept_texts_; }

 private:
  Runtime& runtime_;
  Intake intake_;
  Shadow shadow_;
  KeptTexts kept_texts_;
};

}  // namespace noflip
