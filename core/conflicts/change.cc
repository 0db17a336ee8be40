#include "core/conflicts/change.h"

#include <algorithm>

#include "core/data/answer.h"

namespace noflip {

std::optional<std::string> Change::SourceIn(std::string_view answer) const {
  for (std::string& found : LabelsIn(answer)) {
    if (sources.contains(found)) return std::move(found);
  }
  return std::nullopt;
}

bool Change::Leads(std::string_view from, std::string_view to) const {
  const auto count = [&](std::string_view answer) {
    return std::ranges::count(LabelsIn(answer), label);
  };
  return count(to) > count(from) || (sources.contains(label) && count(to) > 0 && from != to);
}

std::optional<std::string> Change::Relabel(std::string_view answer) const {
  const auto is_source = [&](const std::string& found) { return sources.contains(found); };
  if (std::ranges::count_if(LabelsIn(answer), is_source) != 1 ||
      !plain_sources.contains(*SourceIn(answer))) {
    return std::nullopt;
  }
  return MapLabels(answer,
                   [&](const std::string& found) { return is_source(found) ? label : found; });
}

bool MayAffect(const Changes& changes, std::string_view answer) {
  return std::ranges::any_of(
      changes, [&](const Change& change) { return change.SourceIn(answer).has_value(); });
}

}  // namespace noflip
