#include "core/model/task.h"

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/model/classifier.h"
#include "core/model/parser.h"

namespace noflip {

const Task& TaskOf(const Config& config) {
  return config.task == TaskKind::kParse ? ParsingTask() : ClassifyingTask();
}

absl::Status NoSuchLabel(std::string_view label) {
  return absl::InvalidArgumentError(
      absl::StrCat("the label ", Quoted(label), " is not the model's"));
}

absl::Status CheckScores(std::span<const float> logits) {
  if (AllFinite(logits)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the model's weights are so large that its scores overflow; use another checkpoint");
}

}  // namespace noflip
