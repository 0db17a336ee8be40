#include "core/train/label_words.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/base/text_pair.h"

namespace noflip {
namespace {

bool IsLetter(char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

bool SaysSomething(std::string_view word) {
  return word.size() > 2 && std::ranges::all_of(word, IsLetter) && word != "label" &&
         word != "class";
}

}  // namespace

std::string WordsOfLabel(std::string_view label) {
  std::vector<std::string> words;
  const auto in_word = [](char c) { return IsLetter(c) || absl::ascii_isdigit(c); };
  for (char before = ' '; const char c : label) {
    if (in_word(c)) {
      if (!in_word(before) || (absl::ascii_islower(before) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    before = c;
  }
  return std::ranges::any_of(words, SaysSomething) ? absl::StrJoin(words, " ") : "";
}

std::vector<Example> LabelsAsRows(std::span<const Example> examples,
                                  std::span<const std::string_view> held_out) {
  if (examples.empty() || IsPair(examples[0].text)) return {};
  const AnswerFormat& format = FormatOf(examples[0].label);
  std::set<std::string> labels;
  std::set<std::string> texts;
  for (const Example& example : examples) {
    for (std::string& label : format.Labels(example.label)) labels.insert(std::move(label));
    texts.insert(absl::AsciiStrToLower(example.text));
  }
  for (const std::string_view text : held_out) texts.insert(absl::AsciiStrToLower(text));
  std::vector<Example> rows;
  for (const std::string& label : labels) {
    const std::string words = WordsOfLabel(label);
    if (!words.empty() && texts.insert(words).second)
      rows.push_back({words, format.Adopt(label).value_or(label)});
  }
  return rows;
}

}  // namespace noflip
