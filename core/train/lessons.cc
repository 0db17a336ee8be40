#include "core/train/lessons.h"

#include <cmath>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/model/task.h"

namespace noflip {

std::vector<Head> HeadsOf(std::span<const std::string> labels, size_t second_head) {
  if (second_head == 0) return {Head(labels)};
  return {Head(labels.first(second_head)), Head(labels.subspan(second_head), second_head)};
}

absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   std::span<const Head> heads,
                                                   std::span<const Example> examples) {
  if (examples.empty()) {
    return absl::InvalidArgumentError("there are no rows to train on; give some with labels");
  }
  const Task& task = TaskOf(network.config());
  std::vector<Lesson> lessons;
  lessons.reserve(examples.size());
  for (const Example& example : examples) {
    if (!std::isfinite(example.weight) || example.weight < 0) {
      return absl::InvalidArgumentError(absl::StrCat("the weight of ", Quoted(example.text),
                                                     " must be 0 or more, not ", example.weight));
    }
    Lesson lesson{.text = task.Encode(network, example.text),
                  .weight = example.weight,
                  .head = example.second_head ? heads.size() - 1 : 0};
    absl::StatusOr<std::vector<Move>> moves =
        task.MovesTo(heads[lesson.head], lesson.text, example.label);
    if (!moves.ok()) return About(Quoted(example.text), moves.status());
    lesson.moves = *std::move(moves);
    if (example.main_label_only) lesson.moves.resize(1);
    lessons.push_back(std::move(lesson));
  }
  return lessons;
}

std::vector<Lesson> EncodeTexts(const Network& network, std::span<const std::string_view> texts) {
  std::vector<Lesson> lessons;
  lessons.reserve(texts.size());
  for (const std::string_view text : texts) {
    lessons.push_back({TaskOf(network.config()).Encode(network, text)});
  }
  return lessons;
}

}  // namespace noflip
