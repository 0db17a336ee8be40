#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tasks/task.h"

namespace noflip {

// How much an exported head scales up the mean of the tokens. See core/checkpoint/pooling.cc.
inline constexpr float kMeanScale = 1 << 10;

// The task of giving each text one label, with the head that the config's `pooling` names. A
// classifier with another head overrides the first two functions.
class Classifier : public Task {
 public:
  Classifier();

  Layout HeadLayout(const EncoderConfig& config, int64_t labels) const override;
  Graph BuildGraph(const EncoderConfig& config) const override;

  absl::StatusOr<std::vector<Action>> ActionsFor(const LabelMap& labels, const Encoding& text,
                                                 std::string_view answer) const override;
  double Loss(const ForwardPass& pass, std::span<const LabelMap> heads,
              std::span<const EncodedExample> examples, double scale) const override;
  absl::StatusOr<std::vector<Answer>> Decode(const ForwardPass& pass, const LabelMap& labels,
                                             std::span<const Encoding* const> texts,
                                             const AnswerOptions& options) const override;

 protected:
  explicit Classifier(Traits traits) : Task(std::move(traits)) {}
};

// The answer in one text's finite `logits`. Of equally likely labels, the earlier comes first.
Answer DecodeLabel(std::span<const float> logits, std::span<const std::string> labels,
                   const AnswerOptions& options);

}  // namespace noflip
