#include "core/model/blend.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/inference.h"
#include "core/model/scores.h"
#include "core/model/task.h"
#include "core/weights/blend.h"
#include "core/weights/plane.h"

namespace noflip {
namespace {

// A pass on the CPU stays within its caches; a GPU needs more work to be kept busy. A parser's
// pointers take memory in the square of a pass's size.
size_t TokensPerPass(const Device& device, const Config& config) {
  return device.name() == "cpu" || config.task == TaskKind::kParse ? 1536 : 16384;
}

absl::Status CheckReadable(const Encoding& text, const Config& config) {
  const auto known = [&](int32_t id) { return id >= 0 && id < config.vocabulary; };
  const bool placed = config.task != TaskKind::kParse || text.offsets.size() == text.ids.size();
  if (placed && !text.ids.empty() && std::ssize(text.ids) <= config.max_tokens() &&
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
        head(mixed->labels()),
        device(std::move(on)),
        parameters(PrepareForInference(*mixed, device.kernels())) {}

  // Calls `pass` for groups of the indices of `texts`, several at once where that is faster.
  absl::Status ForPasses(
      std::span<const Encoding* const> texts, const std::function<void()>& yield,
      absl::FunctionRef<absl::Status(std::span<const size_t>, Tape&)> pass) const {
    size_t tokens = 0;
    for (const Encoding* text : texts) {
      RETURN_IF_ERROR(CheckReadable(*text, parameters.config));
      tokens += text->ids.size();
    }
    return CatchExceptions([&] {
      const Kernels& kernels = device.kernels();
      // A pass that yields must not keep a thread of the team from the requests that it waits for.
      const std::vector<std::vector<size_t>> shares =
          DealEvenly(texts, yield ? 1 : kernels.PassesAtOnce(static_cast<int64_t>(tokens)));
      std::vector<absl::Status> outcomes(shares.size());
      kernels.RunPasses(std::ssize(shares), [&](int64_t i) {
        for (const std::vector<size_t>& group :
             GroupByLength(Select(texts, shares[i]), TokensPerPass(device, parameters.config))) {
          Tape tape(kernels, yield);
          if (outcomes[i].ok()) outcomes[i] = pass(Select<size_t>(shares[i], group), tape);
        }
      });
      const auto failed = std::ranges::find_if_not(outcomes, &absl::Status::ok);
      return failed == outcomes.end() ? absl::OkStatus() : *failed;
    });
  }

  std::shared_ptr<const void> weights;  // What `network` and `parameters` refer to.
  const Network& network;
  Head head;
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
  return TaskOf(parts_->network.config()).Encode(parts_->network, text);
}

const std::vector<std::string>& Blend::labels() const { return parts_->head.labels(); }

size_t Blend::bytes() const {
  size_t bytes = 0;
  for (const auto& [name, tensor] : parts_->parameters.tensors) bytes += tensor.matrix.bytes();
  return bytes;
}

absl::StatusOr<std::vector<Answer>> Blend::Run(std::span<const Encoding* const> texts, int top_k,
                                               const std::function<void()>& yield,
                                               std::span<const std::string_view> truths) const {
  const Parameters& parameters = parts_->parameters;
  std::vector<Answer> answers(texts.size());
  const auto pass = [&](std::span<const size_t> group, Tape& tape) -> absl::Status {
    ASSIGN_OR_RETURN(
        std::vector<Answer> found,
        TaskOf(parameters.config)
            .Run(parameters, parts_->head, Select(texts, group), top_k,
                 truths.empty() ? std::vector<std::string_view>() : Select(truths, group), tape));
    for (size_t row = 0; const size_t index : group) {
      answers[index] = std::move(found[row++]);
      answers[index].truncated = texts[index]->truncated;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(parts_->ForPasses(texts, yield, pass));
  return answers;
}

absl::StatusOr<std::vector<std::vector<float>>> Blend::Embed(
    std::span<const Encoding* const> texts, const std::function<void()>& yield) const {
  const Parameters& parameters = parts_->parameters;
  std::vector<std::vector<float>> means(texts.size());
  const auto pass = [&](std::span<const size_t> group, Tape& tape) {
    const Scores states(MeanStates(parameters, Pack(parameters.config, Select(texts, group)), tape),
                        tape);
    for (size_t row = 0; row < group.size(); ++row) {
      means[group[row]].assign(states.values(row).begin(), states.values(row).end());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(parts_->ForPasses(texts, yield, pass));
  return means;
}

}  // namespace noflip
