#include "core/train/lessons.h"

#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace noflip {

absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   const std::vector<std::string>& labels,
                                                   std::span<const Example> examples) {
  if (examples.empty()) {
    return absl::InvalidArgumentError("there are no rows to train on; give some with labels");
  }
  absl::flat_hash_map<std::string_view, size_t> rows;
  for (size_t row = 0; row < labels.size(); ++row) rows[labels[row]] = row;
  std::vector<Lesson> lessons;
  lessons.reserve(examples.size());
  for (const Example& example : examples) {
    const auto row = rows.find(example.label);
    if (row == rows.end()) {
      return absl::InvalidArgumentError(absl::StrCat("the label ", Quoted(example.label), " of ",
                                                     Quoted(example.text), " is not the model's"));
    }
    if (!std::isfinite(example.weight) || example.weight < 0) {
      return absl::InvalidArgumentError(absl::StrCat("the weight of ", Quoted(example.text),
                                                     " must be 0 or more, not ", example.weight));
    }
    lessons.push_back({network.tokenizer().Encode(example.text, network.max_tokens()), row->second,
                       example.weight});
  }
  return lessons;
}

std::vector<Lesson> EncodeTexts(const Network& network, std::span<const std::string_view> texts) {
  std::vector<Lesson> lessons;
  lessons.reserve(texts.size());
  for (const std::string_view text : texts) {
    lessons.push_back({network.tokenizer().Encode(text, network.max_tokens())});
  }
  return lessons;
}

std::vector<const Encoding*> TextsOf(std::span<const Lesson> lessons) {
  std::vector<const Encoding*> texts;
  texts.reserve(lessons.size());
  for (const Lesson& lesson : lessons) texts.push_back(&lesson.text);
  return texts;
}

}  // namespace noflip
