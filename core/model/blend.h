#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/alpha.h"
#include "core/data/answer.h"
#include "core/kernels/device.h"
#include "core/text/tokenizer.h"
#include "core/weights/importance.h"
#include "core/weights/network.h"

namespace noflip {

class PlaneWeights;

// A blend prepared for inference. Immutable and thread-safe. It keeps its networks and device
// alive.
class Blend {
 public:
  // For a checkpoint alone, pass the same pointer twice.
  static absl::StatusOr<std::shared_ptr<const Blend>> Prepare(NetworkPtr old_network,
                                                              NetworkPtr new_network, Alpha alpha,
                                                              const Device& device,
                                                              Importance importance = nullptr);
  // A place on the plane through three networks.
  static absl::StatusOr<std::shared_ptr<const Blend>> Prepare(PlaneWeights weights,
                                                              const Device& device);
  ~Blend();

  // Cut to as many tokens as the model reads.
  Encoding Encode(std::string_view text) const;

  // The labels that it can answer: old's at alpha 1, new's at alpha 0, and between them the union.
  const std::vector<std::string>& labels() const;

  // The memory that it owns. Embeddings are read from the networks, and do not count.
  size_t bytes() const;

  // Answers any number of texts, in order, each with its `top_k` likeliest labels (none for 0).
  // Calls `yield` between operations. On the CPU an answer's bits depend neither on the other texts
  // nor on the number of threads. With `truths`, the right answer of each text, answers have a
  // loss.
  absl::StatusOr<std::vector<Answer>> Run(std::span<const Encoding* const> texts, int top_k,
                                          const std::function<void()>& yield = {},
                                          std::span<const std::string_view> truths = {}) const;

  // For each text, the mean of its tokens' last states.
  absl::StatusOr<std::vector<std::vector<float>>> Embed(std::span<const Encoding* const> texts,
                                                        const std::function<void()>& yield) const;

 private:
  struct Parts;

  explicit Blend(std::unique_ptr<const Parts> parts);

  std::unique_ptr<const Parts> parts_;
};

}  // namespace noflip
