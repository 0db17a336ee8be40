// fastText's lines: "__label__alarm wake me at seven". The label may stand anywhere among the
// words.

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/data/formats/formats.h"
#include "core/data/label_cells.h"
#include "core/data/table_layout.h"

namespace noflip {
namespace {

constexpr std::string_view kLabelPrefix = "__label__";

struct LabelledLine {
  std::string text;
  std::vector<std::string> labels;
};

LabelledLine SplitLabels(std::string_view line) {
  LabelledLine split;
  while (!line.empty()) {
    std::string_view word = line.substr(0, line.find_first_of(" \t\r"));
    size_t space = 1;
    // A label that was pasted or typed in another script may end at a wider space.
    for (const std::string_view wide : {"\u00a0", "\u3000"}) {
      if (!word.starts_with(kLabelPrefix) || !absl::StrContains(word, wide)) continue;
      word = word.substr(0, word.find(wide));
      space = wide.size();
    }
    const std::string_view with_space = line.substr(0, word.size() + space);
    line.remove_prefix(with_space.size());
    if (absl::ConsumePrefix(&word, kLabelPrefix)) {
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
    if (!absl::StrContains(line, kLabelPrefix)) continue;
    const LabelledLine split = SplitLabels(line);
    if (split.labels.empty() || split.text.empty()) continue;
    // In "__label__alarm,wake me", the label is a cell of a table.
    return split.labels[0].find_first_of(",;") == std::string::npos;
  }
  return false;
}

absl::Status ReadFastText(const Source& source, RowBuilder& rows) {
  RETURN_IF_ERROR(CheckLineCount(source));
  int number = 0;
  for (const std::string_view line : absl::StrSplit(source.content, '\n')) {
    ++number;
    LabelledLine split = SplitLabels(line);
    if (split.text.empty() && split.labels.empty()) continue;
    if (source.format.labels == RowFormat::Labels::kIgnored) split.labels.clear();
    ASSIGN_OR_RETURN(const std::string label, OnlyLabel(split.labels, number));
    RETURN_IF_ERROR(rows.Add(number, split.text, label));
  }
  return absl::OkStatus();
}

}  // namespace noflip
