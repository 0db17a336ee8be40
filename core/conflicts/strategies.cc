#include "core/conflicts/strategies.h"

#include <algorithm>

#include "core/checkpoint/head_rows.h"

namespace noflip {
namespace {

// New rows are repeated until there is one for this many old rows, so that they are not drowned.
// The limits keep a handful of rows from being learnt by heart.
constexpr size_t kOldRowsPerNew = 15;
constexpr size_t kMaxRepeats = 10;
constexpr size_t kMaxUpsampling = 200;

size_t Repeats(v1::ConflictStrategy strategy, const RowsByTrust& rows) {
  const size_t count = std::max<size_t>(rows.new_rows.size(), 1);
  if (strategy == v1::CONFLICT_STRATEGY_UPSAMPLE) {
    return std::clamp<size_t>(rows.suspect.size() / count, 1, kMaxUpsampling);
  }
  return std::clamp<size_t>(
      (rows.suspect.size() + rows.unaffected.size()) / (kOldRowsPerNew * count), 1, kMaxRepeats);
}

// An example that teaches only a main label. Unset where the row's answer has no other parts.
std::optional<Example> OutlineOf(const v1::Row& row, std::string_view main_label) {
  const std::optional<std::string> outline = FormatOf(row.label()).Outline(main_label);
  if (!outline) return std::nullopt;
  return Example{.text = row.text(), .label = *outline, .main_label_only = true};
}

// The row's main label becomes the change's label if the change is of that, and otherwise stays.
Example MainLabelOnly(const v1::Row& row, const Change& change) {
  std::string label = MainLabel(row.label());
  if (change.sources.contains(label) && !IsInnerLabel(change.label)) label = change.label;
  return OutlineOf(row, label).value_or(Example{row.text(), change.label});
}

std::optional<Example> FromSuspect(v1::ConflictStrategy strategy, const v1::Row& row,
                                   const Changes& changes, const Verdicts& verdicts) {
  if (strategy == v1::CONFLICT_STRATEGY_TWO_STAGE) return std::nullopt;
  const auto found = verdicts.find(VerdictKey(row));
  if (found == verdicts.end()) {
    Example example = ExampleOf(row);
    example.second_head = strategy == v1::CONFLICT_STRATEGY_MULTITASK;
    return example;
  }
  if (strategy == v1::CONFLICT_STRATEGY_SELECT_REMOVE) return std::nullopt;
  const Verdict& verdict = found->second;
  if (strategy == v1::CONFLICT_STRATEGY_RELABEL && !verdict.suggestion.empty()) {
    return Example{row.text(), verdict.suggestion};
  }
  return MainLabelOnly(row, changes[verdict.change]);
}

int64_t RowToCopy(const std::string& label, const LoadedCheckpoint& old, const Changes& changes) {
  const auto change = std::ranges::find(changes, label, &Change::label);
  if (change == changes.end()) return kNoRow;
  const auto found = std::ranges::find_if(old.labels(), [&](const std::string& source) {
    return change->sources.contains(source) && IsInnerLabel(source) == IsInnerLabel(label);
  });
  return found == old.labels().end() ? kNoRow : found - old.labels().begin();
}

}  // namespace

bool UsesSelector(v1::ConflictStrategy strategy) {
  return strategy == v1::CONFLICT_STRATEGY_SELECT_REMOVE ||
         strategy == v1::CONFLICT_STRATEGY_SELECT_INTENT ||
         strategy == v1::CONFLICT_STRATEGY_RELABEL;
}

std::string_view DescribeStrategy(v1::ConflictStrategy strategy) {
  switch (strategy) {
    case v1::CONFLICT_STRATEGY_UPSAMPLE:
      return "upsample trained on the old rows as they were, with the new ones repeated";
    case v1::CONFLICT_STRATEGY_TWO_STAGE:
      return "two-stage left out every old row with an affected label";
    case v1::CONFLICT_STRATEGY_MULTITASK:
      return "multitask gave the old rows with an affected label a head of their own";
    case v1::CONFLICT_STRATEGY_SELECT_REMOVE:
      return "select-remove left the stale rows out";
    case v1::CONFLICT_STRATEGY_SELECT_INTENT:
      return "select-intent learnt only the outermost label of each stale row";
    default:
      return "relabel trained on the stale rows' new labels, as far as those were certain";
  }
}

Example ExampleOf(const v1::Row& row) {
  const bool doubtful = row.has_confidence() && row.confidence() < 0.5;
  const Example whole = {row.text(), row.label()};
  return doubtful ? OutlineOf(row, MainLabel(row.label())).value_or(whole) : whole;
}

std::vector<Example> ExamplesFor(v1::ConflictStrategy strategy, const RowsByTrust& rows,
                                 const Changes& changes, const Verdicts& verdicts) {
  std::vector<Example> examples;
  for (const v1::Row& row : rows.unaffected) examples.push_back(ExampleOf(row));
  for (const v1::Row& row : rows.new_rows) {
    examples.insert(examples.end(), Repeats(strategy, rows), ExampleOf(row));
  }
  for (const v1::Row& row : rows.suspect) {
    if (auto example = FromSuspect(strategy, row, changes, verdicts))
      examples.push_back(*std::move(example));
  }
  return examples;
}

HeadPlan PlanHead(v1::ConflictStrategy strategy, const LoadedCheckpoint& old,
                  const std::vector<std::string>& labels, const Changes& changes) {
  HeadPlan plan{labels};
  const int64_t had = std::ssize(old.labels());
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    plan.rows.push_back(row < had ? row : RowToCopy(labels[row], old, changes));
  }
  if (strategy != v1::CONFLICT_STRATEGY_MULTITASK) return plan;
  plan.second_head = labels.size();
  for (size_t row = 0; row < labels.size(); ++row) {
    plan.labels.push_back(labels[row]);
    plan.rows.push_back(plan.rows[row]);
  }
  return plan;
}

}  // namespace noflip
