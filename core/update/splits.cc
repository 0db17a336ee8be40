#include "core/update/splits.h"

#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

constexpr int kHoldOutOneIn = 5;

struct Entry {
  v1::Row row;
  bool in_dev = false;
  bool had = false;
  bool given_train = false;
  bool given_dev = false;
};
using Entries = std::map<std::string_view, Entry>;  // By text.

Entries Gather(const RowsToMerge& rows) {
  Entries entries;
  for (const v1::Row& row : rows.had.dev) entries[row.text()] = {row, true, true};
  for (const v1::Row& row : rows.had.train) entries[row.text()] = {row, false, true};
  const auto give = [&](const v1::Row& row) -> Entry& {
    Entry& entry = entries[row.text()];
    const bool says_more = row.has_changed() || !row.stale_label().empty();
    if (entry.row.label() != row.label() || says_more) entry.row = row;
    return entry;
  };
  for (const v1::Row& row : rows.given.dev) give(row).given_dev = true;
  for (const v1::Row& row : rows.given.train) give(row).given_train = true;
  return entries;
}

void DropReplaced(const RowsToMerge& rows, Entries& entries) {
  const bool new_dev = !rows.given.dev.empty();
  std::erase_if(entries, [&](const auto& item) {
    const Entry& entry = item.second;
    if (entry.given_train) return false;
    return entry.had && !entry.in_dev ? true : new_dev && !entry.given_dev;
  });
  for (auto& [text, entry] : entries) {
    if (new_dev && !entry.given_dev) entry.in_dev = false;
  }
}

// No label loses its last train row to the hold-out.
void PlaceNewTexts(const RowsToMerge& rows, Entries& entries) {
  const bool hold_out = rows.hold_out && rows.given.dev.empty();
  std::set<std::string> trained;
  const auto brings_label = [&](const Entry& entry) {
    const size_t before = trained.size();
    for (std::string& label : LabelsIn(entry.row.label())) trained.insert(std::move(label));
    return trained.size() > before;
  };
  for (auto& [text, entry] : entries) {
    if (!entry.had) {
      entry.in_dev = !entry.given_train || (hold_out && StableHash(text) % kHoldOutOneIn == 0);
    }
    if (!entry.in_dev) brings_label(entry);
  }
  for (auto& [text, entry] : entries) {
    if (entry.had || !entry.in_dev || !entry.given_train) continue;
    entry.in_dev = !brings_label(entry);
  }
}

// The texts of `rows` that ended with another label.
std::vector<std::string> Overruled(const Splits& rows, const Entries& entries) {
  std::set<std::string> texts;
  for (const Rows* side : {&rows.train, &rows.dev}) {
    for (const v1::Row& row : *side) {
      if (entries.at(row.text()).row.label() != row.label()) texts.insert(row.text());
    }
  }
  return {texts.begin(), texts.end()};
}

// The texts that one side of `rows` has twice with one label.
std::vector<std::string> Repeated(const Splits& rows) {
  std::set<std::string> texts;
  for (const Rows* side : {&rows.train, &rows.dev}) {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const v1::Row& row : *side) {
      if (!seen.emplace(row.text(), row.label()).second) texts.insert(row.text());
    }
  }
  return {texts.begin(), texts.end()};
}

// The texts that were in dev or were given for it, and that some weights have learnt or will.
std::vector<std::string> TrainedDev(const RowsToMerge& rows, const Entries& entries) {
  std::vector<std::string> texts;
  for (const auto& [text, entry] : entries) {
    const bool for_dev = entry.given_dev || entry.in_dev;
    const bool trained = rows.trained.contains(text) || (entry.had && !entry.in_dev) ||
                         (entry.given_train && !(entry.had && rows.hold_out));
    if (for_dev && trained) texts.emplace_back(text);
  }
  return texts;
}

// Puts texts that the model cannot tell apart on one side. Returns the texts that this takes out of
// dev.
std::vector<std::string> JoinNearDuplicates(const RowsToMerge& rows, Entries& entries) {
  struct Group {
    bool learnt = false;
    bool for_training = false;
    bool had_in_dev = false;
  };
  absl::flat_hash_map<uint64_t, Group> groups;
  std::vector<uint64_t> keys;
  for (const auto& [text, entry] : entries) {
    Group& group = groups[keys.emplace_back(rows.key(text))];
    group.learnt |= (entry.had && !entry.in_dev) || rows.trained.contains(text) ||
                    rows.pinned.contains(text) || (entry.given_train && !rows.hold_out);
    group.for_training |= !entry.in_dev;
    group.had_in_dev |= entry.had && entry.in_dev;
  }
  for (const Texts* texts : {&rows.trained, &rows.pinned}) {
    for (const std::string& text : *texts) {
      if (!entries.contains(text)) groups[rows.key(text)].learnt = true;
    }
  }
  std::vector<std::string> left;
  auto key = keys.begin();
  for (auto at = entries.begin(); at != entries.end();) {
    Entry& entry = at->second;
    const Group& group = groups[*key++];
    const bool in_dev = !group.learnt && (group.had_in_dev || !group.for_training);
    const bool leaves = entry.in_dev && !in_dev;
    if (leaves && (entry.had || entry.given_dev)) left.emplace_back(at->first);
    entry.in_dev = in_dev;
    // A row that was only ever meant for dev does not become a train row.
    at = leaves && !entry.had && !entry.given_train ? entries.erase(at) : std::next(at);
  }
  return left;
}

void Warn(const std::vector<std::string>& texts, std::string_view what, MergedRows& merged) {
  if (texts.empty()) return;
  merged.warnings.push_back(
      absl::StrCat(Counted(texts.size(), "text"), " ", what, ": ", ListedQuoted(texts, 3)));
}

}  // namespace

MergedRows MergeRows(const RowsToMerge& rows) {
  Entries entries = Gather(rows);
  MergedRows merged;
  const std::vector<std::string> relabelled = Overruled(rows.had, entries);
  merged.relabelled = static_cast<int>(relabelled.size());
  Warn(relabelled, "came with another label than before, and the newer won", merged);
  Warn(Overruled(rows.given, entries), "came with two labels, and the later won", merged);
  Warn(Repeated(rows.given), "came more than once, and the repeats were left out", merged);
  const std::vector<std::string> trained_dev = TrainedDev(rows, entries);
  if (rows.replace) DropReplaced(rows, entries);
  PlaceNewTexts(rows, entries);

  std::vector<std::string> stayed;
  std::vector<std::string> pinned;
  std::erase_if(entries, [&](const auto& item) {
    const auto& [text, entry] = item;
    return entry.in_dev && !entry.given_train && rows.trained.contains(text) &&
           !rows.pinned.contains(text);
  });
  for (auto& [text, entry] : entries) {
    if (entry.in_dev && rows.pinned.contains(text)) pinned.emplace_back(text);
    if (rows.trained.contains(text) || rows.pinned.contains(text) ||
        (!rows.hold_out && entry.given_train))
      entry.in_dev = false;
  }
  std::set<std::string> left(trained_dev.begin(), trained_dev.end());
  for (std::string& duplicate : JoinNearDuplicates(rows, entries))
    left.insert(std::move(duplicate));
  merged.trained_dev = static_cast<int>(left.size());
  Warn({left.begin(), left.end()}, "left dev for being trained on", merged);

  for (auto& [text, entry] : entries) {
    if (entry.had && entry.in_dev && entry.given_train) stayed.emplace_back(text);
    if (!entry.had && !entry.in_dev) ++merged.added;
    (entry.in_dev ? merged.splits.dev : merged.splits.train).push_back(std::move(entry.row));
  }
  Warn(pinned, "left dev for being pinned", merged);
  if (!rows.given.dev.empty()) Warn(stayed, "stayed in dev, though given for training", merged);
  return merged;
}

}  // namespace noflip
