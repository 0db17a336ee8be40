#include "core/data/row_shapes.h"

#include <algorithm>

#include "core/base/printable.h"
#include "core/base/text_pair.h"
#include "core/data/characters.h"
#include "core/data/parts_format.h"
#include "core/data/row_reasons.h"

namespace noflip {
namespace {

// Training scripts often hold a row's labels as a 0 or 1 for each, which says nothing of their
// names.
absl::Status RefuseIndicators(std::span<const FileRow> rows, int line) {
  for (const FileRow& row : rows) {
    for (const std::string& label : LabelsIn(row.label)) {
      if (!label.empty() && label != "0" && label != "1" && label != "true" && label != "false")
        return absl::OkStatus();
    }
  }
  return ErrorAtLine(line, "the list seems to hold a 0 or 1 for each label; list the names of ",
                     R"(the labels that apply, as in ["billing", "refund"])");
}

}  // namespace

absl::Status UnifyAnswerFormats(std::span<FileRow> rows) {
  const auto first = std::ranges::find_if(
      rows, [](const FileRow& row) { return FormatOf(row.label).parts() != nullptr; });
  if (first == rows.end()) return absl::OkStatus();
  const PartsFormat& format = *FormatOf(first->label).parts();
  for (FileRow& row : rows) {
    if (row.empty_list) row.label = format.Write({});
    if (row.label.empty()) continue;
    const std::optional<std::string> answer =
        format.Recognises(row.label) ? row.label : format.Adopt(row.label);
    if (!answer) {
      return ErrorAtLine(row.line, Quoted(row.label), " is not a list of ", format.key(),
                         ", as line ", first->line, " has; give all rows one kind of answer");
    }
    const absl::StatusOr<std::string> normal = NormalizeAnswer(row.text, *answer);
    RETURN_IF_ERROR(AtLine(row.line, normal.status()));
    row.label = *normal;
  }
  const auto several = std::ranges::find_if(
      rows, [](const FileRow& row) { return LabelSetFormat().PartsOf(row.label).size() > 1; });
  return several == rows.end() ? absl::OkStatus() : RefuseIndicators(rows, several->line);
}

void WarnOfSplitWords(std::span<const FileRow> rows, Warnings& warnings) {
  size_t count = 0;
  std::string example;
  for (const FileRow& row : rows) {
    if (!EntityFormat().Recognises(row.label)) continue;
    const Characters text(row.text);
    for (const Part& entity : EntityFormat().PartsOf(row.label)) {
      if ((!text.SplitsWord(entity.begin) && !text.SplitsWord(entity.end)) || count++ > 0) continue;
      example = absl::StrCat(Quoted(text.Slice(entity.begin, entity.end)), " on line ", row.line);
    }
  }
  if (count == 0) return;
  warnings.push_back(absl::StrCat(count,
                                  count == 1 ? " entity starts or ends" : " entities start or end",
                                  " within a word, such as ", example,
                                  "; offsets count code points from 0, and leave out the end"));
}

absl::Status RefuseTagsAsLabels(std::span<const FileRow> rows) {
  const auto begins = [](const FileRow& row) { return row.label.starts_with("B-"); };
  const auto is_outside = [](const FileRow& row) { return row.label == "O"; };
  const auto is_tag = [&](const FileRow& row) {
    return begins(row) || is_outside(row) || row.label.starts_with("I-");
  };
  if (!std::ranges::all_of(rows, is_tag) || std::ranges::none_of(rows, begins) ||
      std::ranges::none_of(rows, is_outside))
    return absl::OkStatus();
  return WithReason(
      ErrorAtLine(rows[0].line,
                  "the labels are tags of words; for a tagger, put the word first and ",
                  "its tag last, with an empty line after each sentence"),
      reasons::kLabelIsList);
}

absl::Status CheckAllOrNoPairs(std::span<const FileRow> rows) {
  const auto is_pair = [](const FileRow& row) { return IsPair(row.text); };
  const auto pair = std::ranges::find_if(rows, is_pair);
  const auto single = std::ranges::find_if_not(rows, is_pair);
  if (pair == rows.end() || single == rows.end()) return absl::OkStatus();
  return ErrorAtLine(single->line, Quoted(single->text), " has no second text, as line ",
                     pair->line, " has; fill it in, or remove the row");
}

}  // namespace noflip
