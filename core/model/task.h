#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/answer.h"
#include "core/model/encoder.h"
#include "core/model/head.h"
#include "core/model/lesson.h"
#include "core/weights/network.h"

namespace noflip {

// What a network does with its encoder's states. Stateless. Throws what the kernels throw.
class Task {
 public:
  virtual ~Task() = default;

  // Cut to as many tokens as the network reads.
  virtual Encoding Encode(const Network& network, std::string_view text) const = 0;

  // The moves to `answer`, as far as the text's tokens allow. Refuses one that `head` cannot give.
  virtual absl::StatusOr<std::vector<Move>> MovesTo(const Head& head, const Encoding& text,
                                                    std::string_view answer) const = 0;

  // Adds the gradient of `scale` times the lessons' weighted losses. Returns the sum, over the
  // lessons, of the plain loss of a mean move.
  virtual double Learn(const Parameters& parameters, std::span<const Head> heads,
                       std::span<const Lesson> lessons, double scale, Tape& tape) const = 0;

  // One pass of Blend::Run.
  virtual absl::StatusOr<std::vector<Answer>> Run(const Parameters& parameters, const Head& head,
                                                  std::span<const Encoding* const> texts, int top_k,
                                                  std::span<const std::string_view> truths,
                                                  Tape& tape) const = 0;
};

const Task& TaskOf(const Config& config);

// The refusals that tasks share.
absl::Status NoSuchLabel(std::string_view label);
absl::Status CheckScores(std::span<const float> logits);

}  // namespace noflip
