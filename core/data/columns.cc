#include "core/data/columns.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"

namespace noflip {
namespace {

// The first is the column's own name.
using Synonyms = std::span<const std::string_view>;
constexpr auto kTextNames = std::to_array<std::string_view>(
    {"text", "texts", "utterance", "utterances", "utt", "sentence", "query", "question", "message",
     "input", "content", "body", "phrase", "review", "comment", "tweet", "prompt"});
constexpr auto kLabelNames = std::to_array<std::string_view>(
    {"label", "labels", "intent", "category", "class", "target", "topic", "tag", "sentiment",
     "labeltext", "labelname", "intentname", "tree", "parse", "semanticparse"});

std::string NameKey(std::string_view name) {
  std::string key = SpellingKey(name);
  std::erase_if(key, [](char c) { return c == '_' || c == '-' || c == ':' || c == '#'; });
  return key;
}

bool Names(std::string_view name, std::string_view given, Synonyms synonyms) {
  constexpr size_t kLongestName = 100;  // Spares a file's texts the work of a key.
  if (name.size() > kLongestName) return name == given;
  const std::string key = NameKey(name);
  if (given.empty() || ColumnPosition(given)) return std::ranges::count(synonyms, key) > 0;
  return name == given || (!key.empty() && key == NameKey(given));
}

// The columns that fit best: one, unless the file leaves it open.
std::vector<size_t> Candidates(std::span<const std::string> names, std::string_view given,
                               Synonyms synonyms, std::optional<size_t> taken) {
  if (const auto position = ColumnPosition(given)) {
    return *position < names.size() && position != taken ? std::vector{*position}
                                                         : std::vector<size_t>();
  }
  std::vector<size_t> exact;
  std::vector<size_t> near;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == taken || !Names(names[i], given, synonyms)) continue;
    const bool own = given.empty() ? NameKey(names[i]) == synonyms.front() : names[i] == given;
    (own ? exact : near).push_back(i);
  }
  return exact.empty() ? near : exact;
}

absl::StatusOr<std::optional<size_t>> Find(std::span<const std::string> names,
                                           std::string_view given, Synonyms synonyms,
                                           std::optional<size_t> taken, bool required) {
  const std::string_view role = synonyms.front();
  const std::vector<size_t> found = Candidates(names, given, synonyms, taken);
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "both ", Quoted(names[found[0]]), " and ", Quoted(names[found[1]]), " could be the ", role,
        " column; name or number one with --", role, "-column"));
  }
  if (!required && given.empty()) return std::nullopt;
  return absl::InvalidArgumentError(
      absl::StrCat("no ", role, " column ", given.empty() ? "" : Quoted(given) + " ", "among ",
                   ListedQuoted(names, 20), "; name one with --", role, "-column"));
}

}  // namespace

std::optional<size_t> ColumnPosition(std::string_view number) {
  size_t value = 0;
  if (!absl::SimpleAtoi(number, &value) || value == 0) return std::nullopt;
  return value - 1;
}

bool NamesText(std::string_view name, const RowFormat& format) {
  return Names(name, format.text_column, kTextNames);
}

bool NamesLabel(std::string_view name, const RowFormat& format) {
  return Names(name, format.label_column, kLabelNames);
}

bool NamesTextAndLabel(std::span<const std::string> names, const RowFormat& format) {
  return std::ranges::any_of(names, [&](const auto& name) { return NamesText(name, format); }) &&
         std::ranges::any_of(names, [&](const auto& name) { return NamesLabel(name, format); });
}

absl::StatusOr<Columns> FindColumns(std::span<const std::string> names, const RowFormat& format) {
  Columns columns;
  ASSIGN_OR_RETURN(const std::optional<size_t> text,
                   Find(names, format.text_column, kTextNames, std::nullopt, /*required=*/true));
  columns.text = *text;
  if (format.labels != RowFormat::Labels::kIgnored) {
    ASSIGN_OR_RETURN(columns.label, Find(names, format.label_column, kLabelNames, text,
                                         format.labels == RowFormat::Labels::kRequired));
  }
  const auto named = [&](std::string_view key) -> std::optional<size_t> {
    const auto found = std::ranges::find(names, key, NameKey);
    if (found == names.end()) return std::nullopt;
    return found - names.begin();
  };
  columns.id = named("id");
  if (named("changed") != columns.label) columns.changed = named("changed");
  if (named("stalelabel") != columns.label) columns.stale_label = named("stalelabel");
  return columns;
}

}  // namespace noflip
