#include "core/model/blend.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/classifier.h"
#include "core/model/inference.h"
#include "core/weights/blend.h"
#include "core/weights/plane.h"

namespace noflip {
namespace {

// A pass on the CPU stays within its caches; a GPU needs more work to be kept busy.
size_t TokensPerPass(const Device& device) { return device.name() == "cpu" ? 1536 : 16384; }

absl::Status CheckReadable(const Encoding& text, const Config& config) {
  const auto known = [&](int32_t id) { return id >= 0 && id < config.vocabulary; };
  if (!text.ids.empty() && std::ssize(text.ids) <= config.max_tokens() &&
      std::ranges::all_of(text.ids, known)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("a text was not encoded for this model; use its Encode");
}

}  // namespace

struct Blend::Parts {
  template <typename Mixed>
  Parts(const std::shared_ptr<Mixed>& mixed, Device on)
      : weights(mixed),
        network(mixed->network()),
        labels(mixed->labels()),
        device(std::move(on)),
        parameters(PrepareForInference(*mixed, device.kernels())) {}

  std::shared_ptr<const void> weights;  // What `network`, `labels` and `parameters` refer to.
  const Network& network;
  const std::vector<std::string>& labels;
  Device device;
  Parameters parameters;
};

absl::StatusOr<std::shared_ptr<const Blend>> Blend::Prepare(NetworkPtr old_network,
                                                            NetworkPtr new_network, Alpha alpha,
                                                            const Device& device,
                                                            Importance importance) {
  return CatchExceptions([&]() -> absl::StatusOr<std::shared_ptr<const Blend>> {
    ASSIGN_OR_RETURN(BlendedWeights weights,
                     BlendedWeights::Of(std::move(old_network), std::move(new_network), alpha,
                                        std::move(importance)));
    return std::shared_ptr<const Blend>(new Blend(std::make_unique<const Parts>(
        std::make_shared<BlendedWeights>(std::move(weights)), device)));
  });
}

absl::StatusOr<std::shared_ptr<const Blend>> Blend::Prepare(PlaneWeights weights,
                                                            const Device& device) {
  return CatchExceptions([&]() -> absl::StatusOr<std::shared_ptr<const Blend>> {
    return std::shared_ptr<const Blend>(new Blend(
        std::make_unique<const Parts>(std::make_shared<PlaneWeights>(std::move(weights)), device)));
  });
}

Blend::Blend(std::unique_ptr<const Parts> parts) : parts_(std::move(parts)) {}

Blend::~Blend() = default;

Encoding Blend::Encode(std::string_view text) const {
  return parts_->network.tokenizer().Encode(text, parts_->network.max_tokens());
}

const std::vector<std::string>& Blend::labels() const { return parts_->labels; }

size_t Blend::bytes() const {
  size_t values = 0;
  for (const auto& [name, tensor] : parts_->parameters.tensors) values += tensor.matrix.size();
  return values * sizeof(float);
}

absl::StatusOr<std::vector<Answer>> Blend::Run(std::span<const Encoding* const> texts, int top_k,
                                               const std::function<void()>& yield,
                                               std::span<const std::string_view> truths) const {
  const Parameters& parameters = parts_->parameters;
  for (const Encoding* text : texts) RETURN_IF_ERROR(CheckReadable(*text, parameters.config));
  return CatchExceptions([&]() -> absl::StatusOr<std::vector<Answer>> {
    std::vector<Answer> answers(texts.size());
    for (const std::vector<size_t>& group : GroupByLength(texts, TokensPerPass(parts_->device))) {
      const std::vector<float> logits =
          InferLogits(parameters, Select(texts, group), parts_->device.kernels(), yield);
      if (!AllFinite(logits)) {
        return absl::FailedPreconditionError(
            "the model's weights are so large that its scores overflow; use another checkpoint");
      }
      for (size_t row = 0; const size_t index : group) {
        const auto own = std::span(logits).subspan(row++ * labels().size(), labels().size());
        answers[index] = DecodeLabel(own, labels(), top_k);
        answers[index].truncated = texts[index]->truncated;
        if (!truths.empty()) answers[index].loss = LabelLoss(own, labels(), truths[index]);
      }
    }
    return answers;
  });
}

}  // namespace noflip
