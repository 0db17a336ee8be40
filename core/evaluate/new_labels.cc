#include "core/evaluate/new_labels.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/data/answer.h"
#include "core/data/label_spelling.h"

namespace noflip {
namespace {

// Shorter labels, such as "pos" and "neg" or "en" and "es", differ by a letter or two on purpose.
constexpr size_t kMinBytesForOneTypo = 4;
constexpr size_t kMinBytesForTwoTypos = 9;
constexpr size_t kMaxBytesCompared = 100;

// Without case, spaces and punctuation.
std::string BareLabel(std::string_view label) {
  std::string bare = absl::StrReplaceAll(SpellingKey(label), {{"、", ""}, {"，", ""}, {"；", ""}});
  std::erase_if(bare, absl::ascii_ispunct);
  return bare;
}

std::string DigitsOf(std::string label) {
  std::erase_if(label, [](char c) { return !absl::ascii_isdigit(c); });
  return label;
}

using LabelsByBareForm = std::map<std::string, std::string>;

// The labels of `others` in it, if `label` is a list with any of them, or joins two with some mark
// or word between.
std::vector<std::string> PartsOf(std::string_view label, const LabelsByBareForm& others) {
  std::vector<std::string> parts;
  const std::vector<std::string_view> items =
      absl::StrSplit(label, absl::ByAnyChar(",;|"), absl::SkipWhitespace());
  for (const std::string_view item : items) {
    if (items.size() > 1 && others.contains(BareLabel(item)))
      parts.push_back(others.at(BareLabel(item)));
  }
  const std::string bare = BareLabel(label);
  if (!parts.empty() || std::ranges::all_of(label, absl::ascii_isalnum) || DigitsOf(bare) == bare)
    return parts;
  for (const auto& [first, spelling] : others) {
    for (const std::string_view between : {"", "and", "or"}) {
      std::string_view rest = bare;
      if (!absl::ConsumePrefix(&rest, first) || !absl::ConsumePrefix(&rest, between)) continue;
      if (const auto second = others.find(std::string(rest)); second != others.end())
        return {spelling, second->second};
    }
  }
  return parts;
}

std::optional<std::string> NearlySpeltAs(std::string_view label, const LabelsByBareForm& others) {
  const std::string bare = BareLabel(label);
  if (bare.empty() || bare.size() > kMaxBytesCompared) return std::nullopt;
  std::optional<std::pair<size_t, std::string>> nearest;
  for (const auto& [other, spelling] : others) {
    // "tier1" and "tier2" are two labels.
    if (other.size() > kMaxBytesCompared || DigitsOf(other) != DigitsOf(bare)) continue;
    const size_t typos = other.size() >= kMinBytesForTwoTypos  ? 2
                         : other.size() >= kMinBytesForOneTypo ? 1
                                                               : 0;
    const size_t distance = EditDistance(bare, other);
    if (distance <= typos && (!nearest || distance < nearest->first))
      nearest = {distance, spelling};
  }
  // "-1" and "1", or "C++" and "C", differ in their marks on purpose.
  if (!nearest || (nearest->first == 0 && bare.size() < kMinBytesForOneTypo)) return std::nullopt;
  return nearest->second;
}

}  // namespace

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                       cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

absl::Status CheckNotNumbered(const std::set<std::string>& known, std::span<const v1::Row> rows) {
  const auto index_of = [](const std::string& label) -> std::optional<size_t> {
    size_t index = 0;
    return absl::SimpleAtoi(absl::StripPrefix(label, "LABEL_"), &index) ? std::optional(index)
                                                                        : std::nullopt;
  };
  // A model with numbers of its own gets more of them as added labels.
  if (known.empty() ||
      std::ranges::any_of(known, [&](const auto& label) { return index_of(label).has_value(); })) {
    return absl::OkStatus();
  }
  for (const v1::Row& row : rows) {
    // Some tools count from 1. A larger number, such as "404", is a name.
    const std::vector<std::string> labels = LabelsIn(row.label());
    const auto number = std::ranges::find_if(labels, [&](const std::string& label) {
      return index_of(label).value_or(SIZE_MAX) <= known.size();
    });
    if (number == labels.end()) continue;
    return WithReason(Refuse(Quoted(row.text()), " has the number ", Quoted(*number),
                             " for its label, but the model's labels are names (",
                             ListedQuoted(std::vector(known.begin(), known.end()), 5), ")"),
                      reasons::kNumberedLabels);
  }
  return absl::OkStatus();
}

absl::Status CheckNoMistypedLabel(std::set<std::string> known, std::span<const v1::Row> rows) {
  std::map<std::string, std::string_view> only_text;  // By label.
  for (const v1::Row& row : rows) {
    for (const std::string& label : LabelsIn(row.label())) {
      if (known.contains(label)) continue;
      const std::string_view first = only_text.try_emplace(label, row.text()).first->second;
      if (SpellingKey(first) == SpellingKey(row.text())) continue;
      only_text.erase(label);
      known.insert(label);
    }
  }
  LabelsByBareForm others;
  for (const std::string& label : known) others.try_emplace(BareLabel(label), label);
  others.erase("");
  for (const auto& [label, text] : only_text) {
    std::string cause;
    if (const std::vector<std::string> parts = PartsOf(label, others); !parts.empty()) {
      cause = absl::StrCat("is made of ", ListedQuoted(parts), ", and several labels need a list");
    } else if (const std::optional<std::string> near = NearlySpeltAs(label, others)) {
      cause = absl::StrCat("is nearly spelt as ", Quoted(*near));
    } else {
      continue;
    }
    return Refuse("only ", Quoted(text), " has the new label ", Quoted(label), ", which ", cause,
                  "; correct it or, if the label is meant, give it a second text");
  }
  return absl::OkStatus();
}

}  // namespace noflip
