#include "core/evaluate/label_names.h"

#include <algorithm>

#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"
#include "core/evaluate/new_labels.h"

namespace noflip {
LabelNames::LabelNames(std::span<const std::string> known, std::span<const std::string> more) {
  Learn(known);
  Learn(more);
}

LabelNames::LabelNames(const Servable& target, std::span<const std::string> more) {
  Learn(target.Labels());
  for (const v1::Rename& rename : target.AllRenames()) {
    for (auto& [earlier, label] : renamed_) {
      if (label == rename.label()) label = rename.new_label();
    }
    renamed_[SpellingKey(rename.label())] = rename.new_label();
  }
  for (auto& [earlier, label] : renamed_) {
    if (label.empty()) label = target.fallback_label();
  }
  std::vector others(more.begin(), more.end());
  std::erase_if(others,
                [&](const std::string& label) { return renamed_.contains(SpellingKey(label)); });
  Learn(others);
}

void LabelNames::Learn(std::span<const std::string> labels) {
  known_.insert(labels.begin(), labels.end());
  for (const std::string& label : labels) spellings_.try_emplace(SpellingKey(label), label);
  // transformers calls a head's row 3 "LABEL_3" where nobody has named it.
  for (const std::string& label : labels) {
    if (label.starts_with("LABEL_")) spellings_.try_emplace(SpellingKey(label.substr(6)), label);
  }
}

std::string LabelNames::NameOf(const std::string& label) const {
  if (known_.contains(label)) return label;
  const std::string key = SpellingKey(label);
  for (const auto* names : {&spellings_, &renamed_}) {
    if (const auto found = names->find(key); found != names->end()) return found->second;
  }
  return label;
}

bool LabelNames::Knows(const std::string& answer) const {
  return std::ranges::all_of(LabelsIn(answer),
                             [&](const auto& label) { return known_.contains(label); });
}

bool LabelNames::Retires(const std::string& answer) const {
  return !MapLabels(answer, [&](const std::string& label) { return NameOf(label); });
}

bool LabelNames::RetiresAnyOf(const std::string& answer) const {
  return std::ranges::any_of(LabelsIn(answer),
                             [&](const std::string& label) { return NameOf(label).empty(); });
}

std::string LabelNames::Spelling(const std::string& answer) const {
  return MapLabels(answer, [&](const std::string& label) { return NameOf(label); })
      .value_or(answer);
}

void LabelNames::Respell(std::span<v1::Row> rows, Warnings& warnings) {
  std::set<std::string> respelled;
  std::set<std::string> renamed;
  const auto name_of = [&](const std::string& label) {
    std::string name = NameOf(label);
    if (known_.contains(label)) return name;
    const std::string key = SpellingKey(label);
    if (name == label) spellings_.try_emplace(key, label);
    if (name != label && !name.empty()) {
      (spellings_.contains(key) ? respelled : renamed)
          .insert(absl::StrCat(Quoted(label), " as ", Quoted(name)));
    }
    return name;
  };
  for (v1::Row& row : rows) row.set_label(MapLabels(row.label(), name_of).value_or(row.label()));
  const auto warn = [&](std::string_view why, const std::set<std::string>& changes) {
    if (changes.empty()) return;
    warnings.push_back(
        absl::StrCat(why, ": read ", Listed(std::vector(changes.begin(), changes.end()))));
  };
  warn("labels that differ only in how they are spelt count as one", respelled);
  warn("some labels have been renamed", renamed);
}

std::string LabelNames::DescribeMissing(const std::string& answer) const {
  std::vector<std::string> labels = LabelsIn(answer);
  std::ranges::stable_partition(labels, [&](const auto& label) { return !known_.contains(label); });
  const std::string& label = labels.front();
  const std::string lacks = absl::StrCat("has no label ", Quoted(label));
  const auto distance = [&](std::string_view known) {
    return EditDistance(TruncateUtf8(label, 100), TruncateUtf8(known, 100));
  };
  const auto nearest = std::ranges::min_element(known_, {}, distance);
  if (nearest != known_.end() && distance(*nearest) <= std::max<size_t>(2, nearest->size() / 4)) {
    return absl::StrCat(lacks, " (the nearest is ", Quoted(*nearest), ")");
  }
  return absl::StrCat(lacks, " (it has ", ListedQuoted(std::vector(known_.begin(), known_.end())),
                      ")");
}

void LabelNames::WarnOfUnknown(std::span<const v1::Row> rows, Warnings& warnings) const {
  std::set<std::string> unknown;
  size_t count = 0;
  for (const v1::Row& row : rows) {
    if (Knows(row.label())) continue;
    for (std::string& label : LabelsIn(row.label())) {
      if (!known_.contains(label)) unknown.insert(std::move(label));
    }
    ++count;
  }
  if (count == 0) return;
  warnings.push_back(absl::StrCat("counted as wrong: ", Counted(count, "row"),
                                  " with a label that neither old nor new has (",
                                  ListedQuoted(std::vector(unknown.begin(), unknown.end())), ")"));
}

}  // namespace noflip
