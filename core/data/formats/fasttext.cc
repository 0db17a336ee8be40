// fastText's lines: "__label__alarm wake me at seven". The label may stand anywhere among the
// words.

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/data/formats/formats.h"
#include "core/data/label_cells.h"
#include "core/data/table_layout.h"

namespace noflip {
namespace {

struct LabelledLine {
  std::string text;
  std::vector<std::string> labels;
};

// Removes the quotes that pandas puts around a text or a line, and undoubles those inside.
std::string Unquoted(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  const std::string_view inside = text.substr(1, text.size() - 2);
  if (absl::StrContains(absl::StrReplaceAll(inside, {{R"("")", ""}}), '"'))
    return std::string(text);
  return absl::StrReplaceAll(inside, {{R"("")", R"(")"}});
}

LabelledLine SplitLabels(std::string_view whole) {
  LabelledLine split;
  const std::string unquoted =
      whole.starts_with("\"__label__") ? Unquoted(whole) : std::string(whole);
  std::string_view line = unquoted;
  while (!line.empty()) {
    std::string_view word = line.substr(0, line.find_first_of(" \t\r"));
    size_t space = 1;
    // A label that was pasted or typed in another script may end at a wider space.
    for (const std::string_view wide : {"\u00a0", "\u3000"}) {
      if (!word.starts_with(kFastTextPrefix) || !absl::StrContains(word, wide)) continue;
      word = word.substr(0, word.find(wide));
      space = wide.size();
    }
    const std::string_view with_space = line.substr(0, word.size() + space);
    line.remove_prefix(with_space.size());
    if (absl::ConsumePrefix(&word, kFastTextPrefix)) {
      split.labels.emplace_back(absl::StripSuffix(word, ","));
      absl::ConsumePrefix(&line, ", ");  // fastText's own examples have "__label__3 , text".
    } else {
      split.text += with_space;
    }
  }
  absl::StripAsciiWhitespace(&split.text);
  return split;
}

}  // namespace

bool IsFastText(const Source& source) {
  size_t seen = 0;
  for (const std::string_view line : absl::StrSplit(source.content, '\n', absl::SkipEmpty())) {
    if (++seen > kSampleRecords) break;
    if (!absl::StrContains(line, kFastTextPrefix)) continue;
    const LabelledLine split = SplitLabels(line);
    if (split.labels.empty() || split.text.empty()) continue;
    // In "__label__alarm,wake me", the label is a cell of a table.
    return split.labels[0].find_first_of(",;") == std::string::npos;
  }
  return false;
}

absl::Status ReadFastText(const Source& source, RowBuilder& rows) {
  RETURN_IF_ERROR(CheckLineCount(source));
  // When pandas writes with a space as the delimiter, it quotes every text of several words. Quotes
  // are removed only in that case, since otherwise they belong to the text.
  const auto lines = absl::StrSplit(source.content, '\n');
  const bool quoted = std::all_of(lines.begin(), lines.end(), [](std::string_view line) {
    const LabelledLine split = SplitLabels(line);
    return !absl::StrContains(split.text, ' ') || Unquoted(split.text) != split.text;
  });
  int number = 0;
  for (const std::string_view line : lines) {
    ++number;
    LabelledLine split = SplitLabels(line);
    if (split.text.empty() && split.labels.empty()) continue;
    if (source.format.labels == RowFormat::Labels::kIgnored) split.labels.clear();
    const std::string label = AnswerOfLabels(split.labels);
    RETURN_IF_ERROR(rows.Add(number, quoted ? Unquoted(split.text) : split.text, label));
  }
  return absl::OkStatus();
}

}  // namespace noflip
