#include "core/conflicts/disagreements.h"

#include <algorithm>

namespace noflip {
namespace {

using Labels = std::vector<std::string>;

Labels Without(Labels labels, const Labels& others) {
  for (const std::string& other : others) {
    const auto found = std::ranges::find(labels, other);
    if (found != labels.end()) labels.erase(found);
  }
  return labels;
}

std::string SourceOf(const std::string& label, const std::string& truth, const Labels& answered) {
  for (const std::string& lost : Without(answered, LabelsIn(truth))) {
    if (IsInnerLabel(lost) == IsInnerLabel(label)) return lost;
  }
  const std::string around = FormatOf(truth).ParentOf(label, truth);
  return std::ranges::count(answered, around) > 0 ? around : answered.front();
}

}  // namespace

RowPointers AllOf(const BySource& rows) {
  RowPointers all;
  for (const auto& [source, own] : rows) all.insert(all.end(), own.begin(), own.end());
  return all;
}

Disagreements GroupDisagreements(const Rows& rows, std::span<const Answer> answers,
                                 const std::set<std::string>& known,
                                 const std::set<std::string>& affected) {
  const bool marked = std::ranges::any_of(rows, &v1::Row::changed);
  const auto is_new = [&](const std::string& label) { return !known.contains(label); };
  Disagreements groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    const v1::Row& row = rows[i];
    if (answers[i].label == row.label() || ((marked || row.has_changed()) && !row.changed()))
      continue;
    const Labels answered = LabelsIn(answers[i].label);
    Labels gained = Without(LabelsIn(row.label()), answered);
    std::ranges::stable_partition(gained, is_new);
    if (gained.empty() && !marked) continue;
    const std::string label = gained.empty() ? MainLabel(row.label()) : gained.front();
    std::string source = gained.empty() ? answered.front() : SourceOf(label, row.label(), answered);
    if (!gained.empty() && !affected.empty() && !affected.contains(source)) {
      const auto named = std::ranges::find_first_of(answered, affected);
      if (named == answered.end()) continue;
      source = *named;
    }
    groups[label][source].push_back(&row);
  }
  return groups;
}

}  // namespace noflip
