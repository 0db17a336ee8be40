#include "core/data/columns.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"
#include "core/data/row_reasons.h"

namespace noflip {
namespace {

// The names that a column may have, from best to worst: its own, a synonym, or a name that only
// some tool's export uses.
struct Role {
  std::string_view own;
  std::span<const std::string_view> synonyms;
  std::span<const std::string_view> of_tools;
};

constexpr auto kTextNames = std::to_array<std::string_view>(
    {"texts", "utterance", "utterances", "utt", "sentence", "query", "question", "message", "input",
     "content", "body", "phrase", "review", "comment", "tweet", "prompt"});
constexpr auto kToolTextNames = std::to_array<std::string_view>(
    {"data", "examples", "patterns", "premise", "sentence1", "question1", "text1"});
// What data sets call the second text of a pair, by the name of the first.
constexpr auto kPairNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"premise", "hypothesis"},
                                                                  {"sentence1", "sentence2"},
                                                                  {"question1", "question2"},
                                                                  {"text1", "text2"}});
constexpr auto kLabelNames = std::to_array<std::string_view>(
    {"labels", "intent", "category", "class", "target", "topic", "tag", "sentiment", "labeltext",
     "labelname", "intentname", "tree", "parse", "semanticparse"});
constexpr auto kToolLabelNames = std::to_array<std::string_view>({"cats", "choice", "choices"});
constexpr Role kText = {"text", kTextNames, kToolTextNames};
constexpr Role kLabel = {"label", kLabelNames, kToolLabelNames};

enum Fit { kNoFit, kToolName, kSynonym, kOwnName };

Fit FitOf(std::string_view name, std::string_view given, const Role& role) {
  constexpr size_t kLongestName = 100;  // Longer cells are texts, whose keys are costly.
  const bool by_name = !given.empty() && !ColumnPosition(given);
  if (by_name && name == given) return kOwnName;
  if (name.size() > kLongestName) return kNoFit;
  const std::string key = NameKey(name);
  if (by_name) return !key.empty() && key == NameKey(given) ? kSynonym : kNoFit;
  if (key == role.own) return kOwnName;
  if (std::ranges::count(role.synonyms, key) > 0) return kSynonym;
  return std::ranges::count(role.of_tools, key) > 0 ? kToolName : kNoFit;
}

std::optional<size_t> ColumnNamed(std::span<const std::string> names, std::string_view key) {
  const auto found = std::ranges::find(names, key, NameKey);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

// Finds the column that names the numbers in another, such as "label_text" for "label".
std::optional<size_t> NamesOfNumbers(std::span<const std::string> names, size_t numbers) {
  const std::string key = NameKey(names[numbers]);
  for (const std::string_view stem : {std::string_view(key), absl::StripSuffix(key, "s")}) {
    for (const char* ending : {"text", "name", "names", "str", "string"}) {
      if (const auto found = ColumnNamed(names, absl::StrCat(stem, ending))) return found;
    }
  }
  return std::nullopt;
}

// Whether the name suggests labels, as "category", "class_name" and "label_desc" do.
bool MayHoldLabels(std::string_view name) {
  const std::string key = NameKey(name);
  const auto starts = [&](std::string_view label) { return key.starts_with(label); };
  return starts(kLabel.own) || std::ranges::any_of(kLabelNames, starts) ||
         FitOf(name, "", kLabel) != kNoFit;
}

// Whether `other` may be a second person's labels, as "label_2" or pandas' "label.1" beside
// "label".
bool IsNumberedCopy(std::string_view other, std::string_view label) {
  const std::string key = NameKey(other);
  std::string_view number = key;
  return absl::ConsumePrefix(&number, NameKey(label)) && !number.empty() &&
         number.find_first_not_of(".0123456789") == number.npos;
}

// Label Studio exports the imported columns beside the annotations, so a column "label" may be
// either. Any column that is not Label Studio's own may then hold the annotations.
bool MayBeQuestionBesideLabel(std::span<const std::string> names, size_t other, size_t label) {
  constexpr auto kOwn = std::to_array<std::string_view>(
      {"", "id", "annotationid", "annotator", "agreement", "createdat", "updatedat", "leadtime",
       "wascancelled", "changed", "stalelabel"});
  return ColumnNamed(names, "annotationid") && NameKey(names[label]) == kLabel.own &&
         std::ranges::count(kOwn, NameKey(names[other])) == 0;
}

// Returns the columns whose names fit `role` best. More than one means that the file is ambiguous.
std::vector<size_t> Candidates(std::span<const std::string> names, std::string_view given,
                               const Role& role, std::optional<size_t> taken) {
  if (const auto position = ColumnPosition(given)) {
    return *position < names.size() && position != taken ? std::vector{*position}
                                                         : std::vector<size_t>();
  }
  const bool usual_label = &role == &kLabel && given.empty();
  // Prodigy and Label Studio export the imported columns too, so their own column of annotations
  // must win over an imported "label".
  if (usual_label) {
    for (const auto& [sign, label] : {std::pair("answer", "accept"), {"wascancelled", "choices"}}) {
      const std::optional<size_t> found = ColumnNamed(names, label);
      if (found && ColumnNamed(names, sign)) return {*found};
    }
  }
  const Fit top = usual_label && ColumnNamed(names, "annotationid") ? kToolName : kOwnName;
  std::array<std::vector<size_t>, kOwnName + 1> by_fit;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i != taken) by_fit[std::min(top, FitOf(names[i], given, role))].push_back(i);
  }
  int best = kOwnName;
  while (best > kToolName && by_fit[best].empty()) --best;
  std::vector<size_t>& found = by_fit[best];
  if (usual_label && found.size() == 2) {
    if (NamesOfNumbers(names, found[0]) == found[1]) return {found[0]};
    if (NamesOfNumbers(names, found[1]) == found[0]) return {found[1]};
  }
  for (size_t i = 0; usual_label && found.size() == 1 && i < names.size(); ++i) {
    if (i == taken || i == found[0]) continue;
    if (IsNumberedCopy(names[i], names[found[0]]) || MayBeQuestionBesideLabel(names, i, found[0])) {
      found.push_back(i);
    }
  }
  return found;
}

absl::StatusOr<std::optional<size_t>> Find(std::span<const std::string> names,
                                           std::string_view given, const Role& role,
                                           std::optional<size_t> taken, bool required) {
  const std::vector<size_t> found = Candidates(names, given, role, taken);
  if (found.size() == 1) return found.front();
  const ErrorMetadata metadata = {{"role", std::string(role.own)}};
  if (found.size() > 1) {
    return WithReason(Refuse("both ", Quoted(names[found[0]]), " and ", Quoted(names[found[1]]),
                             " could be the ", role.own, " column"),
                      IsNumberedCopy(names[found[1]], names[found[0]]) ? reasons::kColumnPerPerson
                                                                       : reasons::kSeveralColumns,
                      metadata);
  }
  if (!required && given.empty()) return std::nullopt;
  return WithReason(Refuse("no ", role.own, " column ", given.empty() ? "" : Quoted(given) + " ",
                           "among ", ListedQuoted(names, 20)),
                    reasons::kUnclearColumn, metadata);
}

std::optional<size_t> SecondText(std::span<const std::string> names, size_t text,
                                 const RowFormat& format) {
  std::optional<size_t> found = ColumnNamed(names, "textpair");
  for (const auto& [first, second] : kPairNames) {
    if (!found && format.text_column.empty() && NameKey(names[text]) == first)
      found = ColumnNamed(names, second);
  }
  return found == text ? std::nullopt : found;
}

// Entities are the label where they are named as such, or where no other column could be.
std::optional<size_t> EntityColumn(std::span<const std::string> names, size_t text,
                                   const RowFormat& format) {
  const std::vector<size_t> labels = Candidates(names, format.label_column, kLabel, text);
  for (const char* key : {"entities", "spans"}) {
    const std::optional<size_t> found = ColumnNamed(names, key);
    if (!found || found == text) continue;
    if (labels.empty() ? format.label_column.empty() : labels == std::vector{*found}) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string NameKey(std::string_view name) {
  std::string key = SpellingKey(name);
  std::erase_if(key, [](char c) { return c == '_' || c == '-' || c == ':' || c == '#'; });
  return key;
}

std::optional<size_t> ColumnPosition(std::string_view number) {
  size_t value = 0;
  if (!absl::SimpleAtoi(number, &value) || value == 0) return std::nullopt;
  return value - 1;
}

bool NamesText(std::string_view name, const RowFormat& format) {
  return FitOf(name, format.text_column, kText) != kNoFit;
}

bool NamesLabel(std::string_view name, const RowFormat& format) {
  return FitOf(name, format.label_column, kLabel) != kNoFit;
}

bool NamesTextAndLabel(std::span<const std::string> names, const RowFormat& format) {
  return std::ranges::any_of(names, [&](const auto& name) { return NamesText(name, format); }) &&
         std::ranges::any_of(names, [&](const auto& name) { return NamesLabel(name, format); });
}

absl::StatusOr<Columns> FindColumns(std::span<const std::string> names, const RowFormat& format) {
  // pandas names columns "0" and "1", but "1" would be read as the number of the first column.
  if ((format.text_column == "0" && ColumnPosition(format.label_column)) ||
      (format.label_column == "0" && ColumnPosition(format.text_column))) {
    return WithReason(Refuse("there is no column 0"), reasons::kColumnZero);
  }
  ASSIGN_OR_RETURN(const std::optional<size_t> text,
                   Find(names, format.text_column, kText, std::nullopt, /*required=*/true));
  Columns columns{
      .text = *text, .text_pair = SecondText(names, *text, format), .id = ColumnNamed(names, "id")};
  if (format.labels == RowFormat::Labels::kIgnored) return columns;
  columns.label = EntityColumn(names, columns.text, format);
  columns.label_is_entities = columns.label.has_value();
  if (!columns.label_is_entities) {
    ASSIGN_OR_RETURN(columns.label, Find(names, format.label_column, kLabel, text,
                                         format.labels == RowFormat::Labels::kRequired));
  }
  const auto other = [&](std::optional<size_t> column) {
    return column == text || column == columns.label ? std::nullopt : column;
  };
  if (columns.label && format.label_column.empty()) {
    columns.label_name = other(NamesOfNumbers(names, *columns.label));
    for (size_t i = 0; i < names.size() && !columns.label_name; ++i) {
      if (other(i) && MayHoldLabels(names[i])) columns.other_labels.push_back(i);
    }
  }
  columns.changed = other(ColumnNamed(names, "changed"));
  columns.stale_label = other(ColumnNamed(names, "stalelabel"));
  columns.cancelled = other(ColumnNamed(names, "wascancelled"));
  // Prodigy's answers can be the labels too, in a task with two classes.
  const std::optional<size_t> answer = ColumnNamed(names, "answer");
  columns.answer = ColumnNamed(names, "taskhash") ? answer : other(answer);
  return columns;
}

}  // namespace noflip
