#include "core/evaluate/label_names.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"

namespace noflip {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

LabelNames::LabelNames(std::span<const std::string> known, std::span<const std::string> more) {
  for (const std::span<const std::string> labels : {known, more}) {
    known_.insert(labels.begin(), labels.end());
    for (const std::string& label : labels) spellings_.try_emplace(SpellingKey(label), label);
  }
}

std::string LabelNames::Spelling(const std::string& label) const {
  if (Knows(label)) return label;
  const auto found = spellings_.find(SpellingKey(label));
  return found == spellings_.end() ? label : found->second;
}

void LabelNames::Respell(std::span<v1::Row> rows, std::vector<std::string>& warnings) {
  std::set<std::string> changes;
  for (v1::Row& row : rows) {
    if (Knows(row.label())) continue;
    const std::string& spelling =
        spellings_.try_emplace(SpellingKey(row.label()), row.label()).first->second;
    if (spelling == row.label()) continue;
    changes.insert(absl::StrCat(Quoted(row.label()), " as ", Quoted(spelling)));
    row.set_label(spelling);
  }
  if (changes.empty()) return;
  warnings.push_back(absl::StrCat("labels that differ only in case or spaces count as one: read ",
                                  Listed(std::vector(changes.begin(), changes.end()))));
}

std::string LabelNames::Lacks(const std::string& label) const {
  const std::string lacks = absl::StrCat("has no label ", Quoted(label));
  const auto distance = [&](std::string_view known) {
    return EditDistance(Cut(label, 100), Cut(known, 100));
  };
  const auto nearest = std::ranges::min_element(known_, {}, distance);
  if (nearest != known_.end() && distance(*nearest) <= std::max<size_t>(2, nearest->size() / 4)) {
    return absl::StrCat(lacks, " (the nearest is ", Quoted(*nearest), ")");
  }
  return absl::StrCat(lacks, " (it has ", ListedQuoted(std::vector(known_.begin(), known_.end())),
                      ")");
}

void LabelNames::WarnOfUnknown(std::span<const v1::Row> rows,
                               std::vector<std::string>& warnings) const {
  std::set<std::string> unknown;
  size_t count = 0;
  for (const v1::Row& row : rows) {
    if (Knows(row.label())) continue;
    unknown.insert(row.label());
    ++count;
  }
  if (count == 0) return;
  warnings.push_back(absl::StrCat("counted as wrong: ", Counted(count, "row"),
                                  " with a label that neither old nor new has (",
                                  ListedQuoted(std::vector(unknown.begin(), unknown.end())), ")"));
}

}  // namespace noflip
