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

// Groups the positions of the rows that share a text, keyed by the first position.
std::map<size_t, std::vector<size_t>> GroupByText(std::span<const FileRow> rows) {
  std::unordered_map<std::string_view, size_t> firsts(rows.size());
  std::map<size_t, std::vector<size_t>> groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t first = firsts.try_emplace(rows[i].text, i).first->second;
    if (first != i) groups.try_emplace(first, 1, first).first->second.push_back(i);
  }
  return groups;
}

}  // namespace

std::vector<Vote> CountRejections(std::span<const FileRow> rows, const Rejections& rejections,
                                  Warnings& warnings) {
  std::vector<Vote> votes(rows.size(), Vote::kKept);
  std::map<const Rejections::value_type*, std::vector<size_t>> accepted;
  for (size_t i = 0; i < rows.size() && !rejections.empty(); ++i) {
    const auto found = rejections.find({rows[i].text, rows[i].label});
    if (found != rejections.end()) accepted[&*found].push_back(i);
  }
  std::vector<std::string> ties;
  for (const auto& rejection : rejections) {
    const std::vector<size_t>& group = accepted[&rejection];
    if (std::ssize(group) == rejection.second) {
      ties.push_back(
          absl::StrCat(Quoted(rows[group[0]].text), " (line ", rows[group[0]].line, ")"));
    }
    if (std::ssize(group) >= rejection.second) continue;
    for (const size_t i : group) votes[i] = Vote::kOutvoted;
  }
  if (ties.empty()) return votes;
  warnings.push_back(absl::StrCat("accepted as often as rejected, and kept: ", Listed(ties, 5)));
  return votes;
}

std::vector<Vote> CountVotes(std::span<const FileRow> rows, Warnings& warnings) {
  std::vector<Vote> votes(rows.size(), Vote::kKept);
  if (std::ranges::all_of(rows, [](const FileRow& row) { return row.label.empty(); })) return votes;
  std::vector<std::string> ties;
  for (const auto& [first, group] : GroupByText(rows)) {
    std::map<std::string_view, int> counts;
    for (const size_t i : group) counts[rows[i].label] += !rows[i].label.empty();
    const int most = std::ranges::max(counts | std::views::values);
    if (most == 0) continue;
    std::map<std::string_view, int> winners;  // With their last lines.
    std::map<std::string_view, std::string_view> labels_by_id;
    for (const size_t i : group) {
      const FileRow& row = rows[i];
      if (counts[row.label] < most) {
        votes[i] = row.label.empty() ? Vote::kUnlabelled : Vote::kOutvoted;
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
