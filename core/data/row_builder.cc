#include "core/data/row_builder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/text_pair.h"
#include "core/base/wording.h"
#include "core/data/answer.h"
#include "core/data/label_cells.h"
#include "core/data/label_spelling.h"
#include "core/data/parts_format.h"
#include "core/data/row_reasons.h"
#include "core/data/row_shapes.h"

namespace noflip {
namespace {

constexpr const char* kEmptyText = "empty text";
constexpr const char* kRejectedRow = "rejected row";
constexpr const char* kIgnoredRow = "ignored row";

absl::StatusOr<std::string> CellAt(RowBuilder::Cells cells, std::optional<size_t> column) {
  return column ? cells(*column) : std::string();
}

std::optional<bool> YesOrNo(std::string_view cell) {
  bool yes = false;
  if (!absl::SimpleAtob(CleanLabel(cell), &yes)) return std::nullopt;
  return yes;
}

std::string OnLines(std::span<const int> lines) {
  std::vector<std::string> numbers(lines.size());
  std::ranges::transform(lines, numbers.begin(), [](int line) { return absl::StrCat(line); });
  return absl::StrCat(lines.size() > 1 ? "on lines " : "on line ", Listed(numbers));
}

std::string_view HowToSayNone(std::span<const FileRow> rows, const FileRow& unlabelled) {
  if (unlabelled.empty_list) return R"(, or for a multi-label model write {"labels": []})";
  const auto has_parts = [](const FileRow& row) { return FormatOf(row.label).parts() != nullptr; };
  return std::ranges::any_of(rows, has_parts) ? ", or write [] if none applies" : "";
}

}  // namespace

void RowBuilder::SetColumns(const Columns& columns, std::vector<std::string> names) {
  columns_ = columns;
  names_ = std::move(names);
  texts_.last = labels_.last = std::nullopt;
}

std::string RowBuilder::ColumnName(size_t column) const {
  return column < names_.size() ? names_[column] : absl::StrCat(column + 1);
}

// Two keys that never occur in the same row are taken as two names of one column. If they do occur
// together in some row, they are different columns, and switching between them is an error.
absl::Status RowBuilder::CheckSameColumn(Sources& sources, size_t column, int line) const {
  if (names_.empty() || std::exchange(sources.last, column) == column) return absl::OkStatus();
  const std::string& taken = names_[column];
  if (sources.taken.empty()) sources.first = taken;
  sources.taken.insert(taken);
  std::string_view other =
      sources.passed_over.contains(taken) ? std::string_view(sources.first) : "";
  for (const std::string& name : names_) {
    if (name == taken) continue;
    sources.passed_over.insert(name);
    if (sources.taken.contains(name)) other = name;
  }
  if (other.empty()) return absl::OkStatus();
  return ErrorAtLine(line, "the ", sources.role, " would come from ", Quoted(taken),
                     ", and that of earlier rows from ", Quoted(other), "; name one with --",
                     sources.role, "-column");
}

// Returns why a record gives no row, or "" if it gives one.
absl::StatusOr<std::string> RowBuilder::ReasonToLeaveOut(Cells cells, const FileRow& row) {
  if (TrimSpaces(row.text).empty()) return kEmptyText;
  if (YesOrNo(CellAt(cells, columns_.cancelled).value_or("")) == true)
    return "cancelled annotation";
  const std::string answer = answer_is_other_ ? "" : CellAt(cells, columns_.answer).value_or("");
  if (answer == "ignore") return kIgnoredRow;
  if (answer.empty() || answer == "accept" || columns_.answer == columns_.label) return "";
  if (answer == "reject") {
    const auto label = columns_.label ? LabelAt(cells, *columns_.label, row.line).value_or("") : "";
    if (!label.empty()) ++rejections_[{row.text, label}];
    return kRejectedRow;
  }
  answer_is_other_ = true;
  if (!left_out_.contains(kIgnoredRow) && !left_out_.contains(kRejectedRow)) return "";
  return ErrorAtLine(row.line, Quoted(answer), R"( is in the column "answer", where "reject" and )",
                     R"("ignore" leave a row out; if these are not verdicts, rename the column)");
}

absl::StatusOr<std::string> RowBuilder::LabelAt(Cells cells, size_t column, int line) const {
  ASSIGN_OR_RETURN(const std::string cell, cells(column));
  if (format_.literal_labels && cell != "[]") return CleanLabel(cell);
  return LabelInCell(CleanLabel(cell), line);
}

absl::Status RowBuilder::Add(int line, std::string_view text, std::string_view label) {
  return Add(line, [&](size_t column) { return std::string(column == 0 ? text : label); });
}

absl::Status RowBuilder::Add(int line, Cells cells) {
  FileRow row{.line = line, .id = CellAt(cells, columns_.id).value_or("")};
  ASSIGN_OR_RETURN(row.text, cells(columns_.text));
  ASSIGN_OR_RETURN(const std::string second, CellAt(cells, columns_.text_pair));
  const bool paired = !TrimSpaces(row.text).empty() && !TrimSpaces(second).empty();
  row.text = JoinPair(row.text, paired ? second : "");
  if (paired && columns_.text_pair)
    result_.summary.text_pair_column = ColumnName(*columns_.text_pair);
  // If labels are ignored, every record is kept, so that predictions line up with the file.
  if (format_.labels != RowFormat::Labels::kIgnored) {
    ASSIGN_OR_RETURN(const std::string reason, ReasonToLeaveOut(cells, row));
    if (!reason.empty()) {
      LeaveOut(reason, line);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(ReadLabel(cells, row));
    ReadChanged(CellAt(cells, columns_.changed).value_or("?"), row);
    row.stale_label = CleanLabel(CellAt(cells, columns_.stale_label).value_or(""));
  }
  if (result_.rows.empty()) result_.summary.text_column = ColumnName(columns_.text);
  RETURN_IF_ERROR(CheckSameColumn(texts_, columns_.text, line));

  RETURN_IF_ERROR(CheckByteCount(bytes_ += row.text.size() + row.label.size(), format_));
  result_.rows.push_back(std::move(row));
  return CheckRowCount(result_.rows.size(), format_);
}

absl::Status RowBuilder::ReadLabel(Cells cells, FileRow& row) {
  if (!columns_.label) return absl::OkStatus();
  size_t column = *columns_.label;
  if (columns_.label_is_entities) return ReadEntities(cells, column, row);
  ASSIGN_OR_RETURN(row.label, LabelAt(cells, column, row.line));
  row.empty_list = row.label.empty() && TrimSpaces(cells(column).value_or("")) == "[]";
  if (int number = 0; columns_.label_name && absl::SimpleAtoi(row.label, &number)) {
    column = *columns_.label_name;
    ASSIGN_OR_RETURN(row.label, LabelAt(cells, column, row.line));
    if (row.label.empty() && number >= 0) {
      return WithReason(ErrorAtLine(row.line, "the label ", number, " has no name in ",
                                    Quoted(ColumnName(column))),
                        reasons::kUnnamedLabel);
    }
  }
  if (!format_.literal_labels && MarksMissingValue(row.label)) {
    missing_values_[row.line] = std::exchange(row.label, "");
  }
  for (const size_t other : columns_.other_labels) {
    if (other_labels_.settled()) break;
    const std::string cell = CleanLabel(cells(other).value_or(""));
    if (cell == "[]" || FormatOf(cell).parts() != nullptr) continue;
    other_labels_.Add(row.line, row.label, ColumnName(other), cell);
  }
  if (labels_.taken.empty()) result_.summary.label_column = ColumnName(column);
  if (row.label.empty()) return absl::OkStatus();
  return CheckSameColumn(labels_, column, row.line);
}

// Where labels are optional, a column "entities" may be something else, as in an export of tweets.
absl::Status RowBuilder::ReadEntities(Cells cells, size_t column, FileRow& row) {
  const auto read = [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const std::string cell, cells(column));
    if (TrimSpaces(cell) == "[]") return EntityFormat().Write({});
    ASSIGN_OR_RETURN(std::string answer, LabelInCell(CleanLabel(cell), row.line));
    if (answer.empty() || MarksMissingValue(answer)) return "";
    if (EntityFormat().Recognises(answer)) return answer;
    return ErrorAtLine(row.line, Quoted(cell), " in ", Quoted(ColumnName(column)),
                       R"( is not a list of entities, such as [[0, 5, "PER"]])");
  }();
  if (format_.labels == RowFormat::Labels::kRequired) RETURN_IF_ERROR(read.status());
  row.label = read.value_or("");
  if (!row.label.empty()) result_.summary.label_column = ColumnName(column);
  return absl::OkStatus();
}

// A database export may have a date in a column called "changed", so any value that is not a
// boolean switches the column off.
void RowBuilder::ReadChanged(const std::string& cell, FileRow& row) {
  if (changed_is_other_ || TrimSpaces(cell).empty() || MarksMissingValue(cell)) return;
  row.changed = YesOrNo(cell);
  if (row.changed.has_value()) return;
  changed_is_other_ = true;
  for (FileRow& earlier : result_.rows) earlier.changed.reset();
  Warn(absl::StrCat("line ", row.line, ": ", Quoted(cell),
                    " is neither true nor false, so the column \"changed\" is not read"));
}

void RowBuilder::ApplyVotes(const std::vector<Vote>& votes) {
  std::vector<FileRow>& rows = result_.rows;
  size_t kept = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (votes[i] == Vote::kKept) {
      std::swap(rows[kept++], rows[i]);
    } else {
      LeaveOut(votes[i] == Vote::kOutvoted   ? "outvoted row"
               : votes[i] == Vote::kRepeated ? "repeated row"
                                             : "unlabelled repeat",
               rows[i].line);
    }
  }
  rows.resize(kept);
}

absl::Status RowBuilder::RequireLabels() const {
  const auto unlabelled = [](const FileRow& row) { return row.label.empty(); };
  for (const FileRow& row : result_.rows) {
    if (const absl::Status tree = NormalizeAnswer(row.text, row.label).status(); !tree.ok()) {
      return ErrorAtLine(row.line, tree.message());
    }
    if (!unlabelled(row)) continue;
    const size_t count = std::ranges::count_if(result_.rows, unlabelled);
    const auto marker = missing_values_.find(row.line);
    absl::Status cause =
        ErrorAtLine(row.line, Quoted(row.text), " has no label",
                    count > 1 ? absl::StrCat(" (", Counted(count, "such row"), ")") : "",
                    "; label or remove it", HowToSayNone(result_.rows, row));
    if (marker == missing_values_.end()) return cause;
    return WithReason(cause, reasons::kMissingValue, {{"marker", marker->second}});
  }
  return absl::OkStatus();
}

void RowBuilder::SetSummary() {
  RowSummary& summary = result_.summary;
  std::set<std::string_view> answers;
  std::set<std::string> labels;
  for (const FileRow& row : result_.rows) {
    if (row.label.empty()) continue;
    ++summary.labelled_rows;
    if (!answers.insert(row.label).second) continue;
    for (std::string& label : LabelsIn(row.label)) labels.insert(std::move(label));
  }
  summary.rows = result_.rows.size();
  summary.labels = labels.size();
  for (const auto& [noun, lines] : left_out_) {
    summary.left_out[noun] = lines.size();
    Warn(absl::StrCat("skipped ", Counted(lines.size(), noun), ", ", OnLines(lines)));
  }
  if (missing_values_.empty()) return;
  const auto& [line, marker] = *missing_values_.begin();
  Warn(absl::StrCat("read ", Counted(missing_values_.size(), "missing value"),
                    " as no label, such as ", Quoted(marker), " on line ", line));
  result_.warns_of_missing_values = true;
}

absl::StatusOr<FileRows> RowBuilder::Finish() {
  ApplyVotes(CountRejections(result_.rows, rejections_, result_.warnings));
  if (result_.rows.empty()) {
    if (left_out_.contains(kEmptyText)) {
      return WithReason(
          ErrorAtLine(left_out_[kEmptyText].front(), "no row from here on has a text"),
          reasons::kNoTexts);
    }
    SetSummary();
    return Refuse("has no rows", result_.warnings.empty() ? "" : "; " + result_.warnings.back());
  }
  RETURN_IF_ERROR(other_labels_.Check(result_.summary.label_column));
  UnifyLabels(result_.rows, result_.warnings);
  if (!format_.literal_labels) {
    RETURN_IF_ERROR(RefuseAmbiguousLabels(result_.rows, result_.summary.label_column));
    RETURN_IF_ERROR(RefuseTagsAsLabels(result_.rows));
  }
  RETURN_IF_ERROR(UnifyAnswerFormats(result_.rows));
  RETURN_IF_ERROR(CheckAllOrNoPairs(result_.rows));
  WarnOfSplitWords(result_.rows, result_.warnings);
  ApplyVotes(CountVotes(result_.rows, result_.warnings));
  if (format_.labels == RowFormat::Labels::kRequired) RETURN_IF_ERROR(RequireLabels());
  SetSummary();
  return std::move(result_);
}

}  // namespace noflip
