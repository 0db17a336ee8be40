#include "core/train/examples.h"

#include <cmath>

#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {

std::vector<LabelMap> HeadsOf(std::span<const std::string> labels, size_t second_head) {
  if (second_head == 0) return {LabelMap(labels)};
  return {LabelMap(labels.first(second_head)), LabelMap(labels.subspan(second_head), second_head)};
}

absl::StatusOr<std::vector<EncodedExample>> EncodeExamples(const LoadedCheckpoint& checkpoint,
                                                           std::span<const LabelMap> heads,
                                                           std::span<const Example> examples) {
  if (examples.empty()) {
    return absl::InvalidArgumentError("there are no rows to train on; give some with labels");
  }
  std::vector<EncodedExample> all;
  all.reserve(examples.size());
  for (const Example& example : examples) {
    if (!std::isfinite(example.weight) || example.weight < 0) {
      return Refuse("the weight of ", Quoted(example.text), " must be 0 or more, not ",
                    example.weight);
    }
    EncodedExample encoded{.text = checkpoint.Encode(example.text),
                           .weight = example.weight,
                           .head = example.second_head ? heads.size() - 1 : 0};
    absl::StatusOr<std::vector<Action>> actions =
        checkpoint.task().ActionsFor(heads[encoded.head], encoded.text, example.label);
    if (!actions.ok()) return About(Quoted(example.text), actions.status());
    encoded.actions = *std::move(actions);
    if (example.main_label_only) encoded.actions.resize(1);
    all.push_back(std::move(encoded));
  }
  return all;
}

std::vector<EncodedExample> EncodeTexts(const LoadedCheckpoint& checkpoint,
                                        std::span<const std::string_view> texts) {
  std::vector<EncodedExample> all;
  all.reserve(texts.size());
  for (const std::string_view text : texts) all.push_back({checkpoint.Encode(text)});
  return all;
}

}  // namespace noflip
