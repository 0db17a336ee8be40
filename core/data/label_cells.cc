#include "core/data/label_cells.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/columns.h"
#include "core/data/label_spelling.h"
#include "core/data/parts_format.h"
#include "core/data/row_reasons.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

using LabelKeys = std::set<std::string, std::less<>>;

constexpr auto kMissingValues = std::to_array<std::string_view>(
    {"NA",   "N/A", "n/a",  "N/a",     "<NA>",         "NaN",      "nan",
     "NAN",  "NaT", "NULL", "null",    "Null",         "(null)",   "\\N",
     "#N/A", "#NA", "#NV",  "(blank)", "character(0)", "undefined"});

// Parses a list as JSON, Python, NumPy, R, Spark, PostgreSQL or Label Studio prints it.
std::optional<std::vector<std::string>> ItemsOfList(std::string_view cell) {
  if (absl::ConsumePrefix(&cell, R"({"choices":)") || absl::ConsumePrefix(&cell, "{'choices':")) {
    cell = TrimSpaces(absl::StripSuffix(cell, "}"));
  }
  if (cell.starts_with("c(")) cell.remove_prefix(1);
  const size_t bracket = cell.empty() ? cell.npos : std::string_view("[{(").find(cell.front());
  if (bracket == cell.npos || cell.back() != "]})"[bracket]) return std::nullopt;
  std::string_view inside = TrimSpaces(cell.substr(1, cell.size() - 2));
  if (!inside.starts_with('"') && !inside.starts_with('\'')) {
    // One word in brackets, such as "[other]", is a label as it stands.
    const bool numbers = inside.find_first_not_of("0123456789 ") == inside.npos;
    if (!absl::StrContains(inside, ',') && !(numbers && bracket == 0)) return std::nullopt;
    return absl::StrSplit(inside, numbers ? ' ' : ',', absl::SkipWhitespace());
  }
  std::vector<std::string> items;
  while (!inside.empty()) {
    const size_t end = std::min(inside.find(inside.front(), 1), inside.size());
    items.emplace_back(inside.substr(1, end - 1));
    inside.remove_prefix(std::min(inside.find_first_of("\"'", end + 1), inside.size()));
  }
  return items;
}

// A list of lists, objects or tuples, as JSON or Python prints it.
std::optional<std::string> EntitiesInCell(std::string_view cell) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return std::nullopt;
  const std::string_view inside = TrimSpaces(cell.substr(1));
  if (!absl::StrContains("[{(", inside.front())) return std::nullopt;
  if (!absl::StrContains(cell, ',')) return std::nullopt;
  if (absl::StrContains(cell, '"')) return EntityFormat().Around(cell);
  return EntityFormat().Around(absl::StrReplaceAll(cell, {{"'", "\""}, {"(", "["}, {")", "]"}}));
}

bool IsNegativeNumber(std::string_view label) {
  int number = 0;
  return absl::SimpleAtoi(label, &number) && number < 0;
}

// Hugging Face datasets mark a row without a label as -1, and Python prints "None". But -1 is also
// usual beside 0 and 1 or on a scale, and "None" is the usual name for no intent.
bool MayMeanNoLabel(std::string_view label, const LabelKeys& all, std::string_view column) {
  if (label == "None") return !column.empty() && !absl::StrContains(NameKey(column), "intent");
  for (const std::string_view sign : {"?", "??", "???", "-", "--", "---", "–", "—", "."}) {
    if (label == sign) return !all.contains("+") && !all.contains("!");
  }
  int number = 0;
  if (!absl::SimpleAtoi(label, &number) || number >= 0) return false;
  const size_t signs = all.count("-1") + all.count("0") + all.count("1") + all.count("+1");
  if (label == "-1" && signs == all.size()) return signs == 1;
  const auto negative = [&](const std::string& key) {
    return key != label && IsNegativeNumber(key);
  };
  const bool off_the_scale = number < -2 * std::ssize(all);
  return off_the_scale || std::none_of(all.lower_bound("-"), all.lower_bound("."), negative);
}

// Whether `label` may be several labels joined by a separator, such as doccano's "#". A separator
// can also occur within one label, so it counts only next to a known label, and not in a phrase
// such as "Other, please specify". "/", "&" and spaces are so common that they count only between
// two known labels.
bool MayJoinLabels(std::string_view label, const LabelKeys& all, bool bars_are_rare) {
  const auto joins = [&](std::string_view signs, ptrdiff_t least) {
    ptrdiff_t known = 0;
    bool phrase = false;
    const std::vector<std::string_view> parts =
        absl::StrSplit(label, absl::ByAnyChar(signs), absl::SkipWhitespace());
    for (const std::string_view part : parts) {
      const bool is_label = all.contains(SpellingKey(part));
      known += is_label;
      phrase |= !is_label && part.starts_with(' ') && absl::StrContains(TrimSpaces(part), ' ');
    }
    return parts.size() > 1 && known >= least + phrase;
  };
  return joins("#|;,+\n", 1) || joins("/& ", 2) || (bars_are_rare && joins("|", 0));
}

}  // namespace

bool MarksMissingValue(std::string_view label) {
  // A spreadsheet's errors, in any of its languages, look like "#REF!" and "#NAME?".
  const bool error = label.size() > 3 && label.starts_with('#') &&
                     (label.ends_with('!') || label.ends_with('?')) &&
                     std::ranges::none_of(label, absl::ascii_islower);
  return error || std::ranges::count(kMissingValues, label) > 0;
}

std::string AnswerOfLabels(std::span<const std::string> labels) {
  if (labels.empty()) return "";
  if (std::ranges::count(labels, labels.front()) == std::ssize(labels)) return labels.front();
  Parts parts;
  for (const std::string& label : labels) parts.push_back({.label = CleanLabel(label)});
  return LabelSetFormat().Write(std::move(parts));
}

absl::StatusOr<std::string> LabelInCell(std::string cell, int line) {
  if (cell.starts_with(kFastTextPrefix)) {
    if (cell.find(kFastTextPrefix, 1) == cell.npos) return cell.substr(kFastTextPrefix.size());
    std::vector<std::string> labels;
    for (const std::string_view word : absl::StrSplit(cell, ' ', absl::SkipEmpty()))
      labels.emplace_back(absl::StripPrefix(word, kFastTextPrefix));
    return AnswerOfLabels(labels);
  }
  if (!IsPlainLabel(cell)) return cell;
  if (const std::optional<std::string> entities = EntitiesInCell(cell)) return *entities;
  const auto items = ItemsOfList(cell);
  if (!items) return cell;
  if (!absl::StrContains(cell, '\\')) return CleanLabel(AnswerOfLabels(*items));
  const std::vector<std::string> unescaped = LabelsIn(LabelSetFormat().Around(cell));
  if (!unescaped.empty()) return AnswerOfLabels(unescaped);
  return WithReason(ErrorAtLine(line, Quoted(cell), " is a list with escapes; write it as JSON"),
                    reasons::kLabelIsList);
}

absl::Status RefuseAmbiguousLabels(std::span<const FileRow> rows, std::string_view column) {
  std::set<std::string_view> seen = {""};
  std::vector<const FileRow*> firsts;
  LabelKeys all;
  for (const FileRow& row : rows) {
    if (!IsPlainLabel(row.label) || !seen.insert(row.label).second) continue;
    firsts.push_back(&row);
    all.insert(SpellingKey(row.label));
  }
  // If most labels contain "|", it separates the levels of a hierarchy and not several labels.
  const auto has_bar = [](const std::string& key) { return absl::StrContains(key, '|'); };
  const bool bars_are_rare = 2 * std::ranges::count_if(all, has_bar) <= std::ssize(all);
  for (const FileRow* row : firsts) {
    const bool none = MayMeanNoLabel(row->label, all, column);
    if (!none && !MayJoinLabels(row->label, all, bars_are_rare)) continue;
    return WithReason(ErrorAtLine(row->line, Quoted(row->label),
                                  none ? " may be a label, or mean that the row has none"
                                       : " may be one label, or several"),
                      reasons::kAmbiguousLabel);
  }
  return absl::OkStatus();
}

}  // namespace noflip
