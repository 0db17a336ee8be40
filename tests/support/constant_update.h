#pragma once

#include "absl/log/globals.h"
#include "core/release/pins.h"
#include "core/release/settings.h"
#include "tests/support/status.h"
#include "tests/support/whole_core.h"

namespace noflip {

// A model whose logits are `biases`, whatever the text.
inline CheckpointPtr ConstantCheckpoint(const std::vector<std::string>& labels,
                                        const std::vector<float>& biases) {
  const CheckpointPtr random = TinyCheckpoint(labels);
  Weights weights = random->weights();
  const Shape shape = weights.at("head.out.weight").shape();
  weights.at("head.out.weight") = Tensor(shape, std::vector<float>(ElementsOf(shape)));
  weights.at("head.out.bias") = Tensor({std::ssize(biases)}, biases);
  return random->With(labels, weights);
}

// The model "m", which serves v1 as r1 and has the update u1 waiting. Every figure can be worked by
// hand: at any alpha the logits of "a", "b" and "c" are alpha, 2.9 * (1 - alpha) and 0. So the
// answer is "a" from alpha 0.75 up, and "b" from 0.7 down. Two dev rows have the label "a", and six
// have "b".
class ConstantUpdateTest : public testing::Test, protected WholeCore {
 protected:
  void SetUp() override {
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
    ASSERT_OK(Import("m", *ConstantCheckpoint({"a", "b", "c"}, {1, 0, 0})));
    ASSERT_OK(Import("m", *ConstantCheckpoint({"a", "b", "c"}, {0, 2.9F, 0})));
    JobSpec spec;
    v1::PairRequest& pair = *spec.mutable_pair() = ForModel<v1::PairRequest>();
    pair.set_old_checkpoint("v1");
    pair.set_new_checkpoint("v2");
    pair.set_blend(v1::BLEND_KIND_PLAIN);
    v1::Rows& dev = *pair.add_dev()->mutable_rows();
    for (char letter = 'd'; letter < 'd' + 8; ++letter) {
      v1::Row& row = *dev.add_rows();
      row.set_text(std::string(2, letter));
      row.set_label(letter < 'f' ? "a" : "b");
    }
    ASSERT_OK(RunJob(spec));
  }

  static v1::CreateReleaseRequest ReleaseRequest(double alpha) {
    auto request = ForModel<v1::CreateReleaseRequest>();
    request.set_update("u1");
    request.set_alpha(alpha);
    return request;
  }
  absl::StatusOr<v1::Release> Release(double alpha) {
    return core.publisher.Release(call, ReleaseRequest(alpha));
  }

  absl::StatusOr<v1::Release> Retune(double alpha) {
    auto request = ForModel<v1::RetuneRequest>();
    request.set_alpha(alpha);
    return core.publisher.Retune(call, request);
  }

  absl::Status Pin(const std::string& text, const std::string& label, bool forced = false) {
    auto request = ForModel<v1::CreatePinsRequest>();
    v1::Row& row = *request.mutable_rows()->mutable_rows()->add_rows();
    row.set_text(text);
    row.set_label(label);
    request.set_override(forced);
    return CreatePins(*registry, core.predictors, core.refresh, call, request).status();
  }

  absl::Status ChangeSettings(absl::FunctionRef<void(v1::Model&)> change) {
    v1::UpdateModelRequest request;
    request.mutable_model()->set_name("m");
    change(*request.mutable_model());
    return UpdateModel(*registry, core.predictors, core.refresh, call, request);
  }

  v1::Prediction LiveAnswerTo(const std::string& text) {
    auto request = ForModel<v1::PredictRequest>();
    request.add_texts(text);
    return core.predictions.Predict(request, {}).value().predictions(0);
  }
};

}  // namespace noflip
