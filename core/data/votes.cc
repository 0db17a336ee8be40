#include "core/data/votes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

// The positions of the labelled rows of each text that has several, by the first of them.
std::map<size_t, std::vector<size_t>> GroupByText(std::span<const FileRow> rows) {
  std::unordered_map<std::string_view, size_t> firsts(rows.size());
  std::map<size_t, std::vector<size_t>> groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].label.empty()) continue;
    const size_t first = firsts.try_emplace(rows[i].text, i).first->second;
    if (first != i) groups.try_emplace(first, 1, first).first->second.push_back(i);
  }
  return groups;
}

}  // namespace

std::vector<Vote> CountVotes(std::span<const FileRow> rows, Warnings& warnings) {
  std::vector<Vote> votes(rows.size(), Vote::kStands);
  std::vector<std::string> ties;
  for (const auto& [first, group] : GroupByText(rows)) {
    std::map<std::string_view, int> counts;
    for (const size_t i : group) ++counts[rows[i].label];
    const int most = std::ranges::max(counts | std::views::values);
    std::map<std::string_view, int> winners;  // With their last lines.
    std::map<std::string_view, std::string_view> labels_by_id;
    for (const size_t i : group) {
      const FileRow& row = rows[i];
      if (counts[row.label] < most) {
        votes[i] = Vote::kOutvoted;
        continue;
      }
      winners[row.label] = row.line;
      if (std::exchange(labels_by_id[row.id], row.label) == row.label && !row.id.empty()) {
        votes[i] = Vote::kRepeated;
      }
    }
    if (winners.size() < 2) continue;
    std::vector<std::string> tied;
    tied.reserve(winners.size());
    for (const auto& [label, line] : winners) {
      tied.push_back(absl::StrCat(Quoted(label), " (line ", line, ")"));
    }
    ties.push_back(absl::StrCat(Quoted(rows[first].text), " between ", Listed(tied, 3)));
  }
  if (ties.empty()) return votes;
  warnings.push_back(absl::StrCat("the labels of ", Counted(ties.size(), "text"),
                                  " tie, and training takes the later one: ", Listed(ties, 5)));
  return votes;
}

}  // namespace noflip
