#include "core/conflicts/resolution.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/conflicts/detection.h"
#include "core/conflicts/record.h"
#include "core/conflicts/selector.h"

namespace noflip {
namespace {

// Returns the old rows that a change may affect, with each text and answer once. A new row is never
// one.
Rows SuspectsAmong(const Resolution::Inputs& inputs, const Rows& others, const Changes& changes) {
  std::set<Verdicts::key_type> seen;
  for (const v1::Row& row : inputs.new_rows) seen.insert(VerdictKey(row));
  Rows suspects;
  for (const Rows* rows : {&inputs.old_rows, &others}) {
    for (const v1::Row& row : *rows) {
      if (MayAffect(changes, row.label()) && seen.insert(VerdictKey(row)).second)
        suspects.push_back(row);
    }
  }
  return suspects;
}

}  // namespace

absl::StatusOr<std::optional<Resolution>> Resolution::Find(const CheckpointPtr& live,
                                                           const Inputs& inputs,
                                                           const Backend& backend,
                                                           const Stage& stage) {
  if (inputs.strategy == v1::CONFLICT_STRATEGY_MIX || inputs.new_rows.empty()) return std::nullopt;
  const bool named = inputs.strategy != v1::CONFLICT_STRATEGY_UNSPECIFIED;
  ASSIGN_OR_RETURN(auto predictor, ModelPredictor::Load(live, backend));
  ASSIGN_OR_RETURN(
      Detection found,
      FindChanges(*predictor, {inputs.new_rows, inputs.old_rows, inputs.affected, named},
                  stage("checking")));
  predictor.reset();
  if (found.changes.empty()) return std::nullopt;

  Resolution resolution;
  if (named) resolution.strategy_ = inputs.strategy;
  resolution.changes_ = found.changes;
  resolution.new_rows_.resize(found.changes.size());
  resolution.new_texts_ = TextSet(inputs.new_rows);
  resolution.declared_ =
      !inputs.affected.empty() || std::ranges::any_of(inputs.new_rows, &v1::Row::changed);
  ASSIGN_OR_RETURN(const Rows others, inputs.read_others());
  resolution.suspects_ = SuspectsAmong(inputs, others, found.changes);
  for (const Sample& sample : found.samples) {
    if (!sample.change) continue;
    ++resolution.new_rows_[*sample.change];
    resolution.changed_.insert(sample.row.text());
  }
  if (!UsesSelector(resolution.strategy_)) return resolution;
  std::erase_if(found.samples,
                [&](const Sample& sample) { return inputs.held_out.contains(sample.row.text()); });
  ASSIGN_OR_RETURN(resolution.verdicts_,
                   SelectStale(live, found.changes, found.samples, resolution.suspects_,
                               inputs.seed, backend, stage("selecting")));
  return resolution;
}

std::vector<Example> Resolution::Examples(const Rows& rows, const Texts& trusted) const {
  RowsByTrust sorted;
  for (const v1::Row& row : rows) {
    const bool suspect = !trusted.contains(row.text()) && MayAffect(changes_, row.label());
    (new_texts_.contains(row.text()) ? sorted.new_rows
     : suspect                       ? sorted.suspect
                                     : sorted.unaffected)
        .push_back(row);
  }
  return ExamplesFor(strategy_, sorted, changes_, verdicts_);
}

absl::StatusOr<Resolution> Resolution::Concluded(const CheckpointPtr& candidate,
                                                 const Backend& backend, const Stage& stage) const {
  Rows open = suspects_;
  std::erase_if(open, [&](const v1::Row& row) {
    return UsesSelector(strategy_) &&
           (!IsStale(row) || !verdicts_.at(VerdictKey(row)).suggestion.empty());
  });
  if (open.empty()) return *this;
  ASSIGN_OR_RETURN(const PredictorPtr predictor, ModelPredictor::Load(candidate, backend));
  size_t next = 0;
  Resolution concluded = *this;
  const auto judge = [&](const Answer& answer) {
    const v1::Row& row = open[next++];
    const auto earlier = concluded.verdicts_.extract(VerdictKey(row));
    const auto made = std::ranges::find_if(changes_, [&](const Change& change) {
      return change.SourceIn(row.label()) && change.Leads(row.label(), answer.label);
    });
    if (made == changes_.end() || answer.label.size() > kMaxLabelBytes) return;
    concluded.verdicts_[VerdictKey(row)] = {
        static_cast<size_t>(made - changes_.begin()),
        answer.score * (earlier ? earlier.mapped().confidence : 1),
        made->Relabel(row.label()).value_or(answer.label)};
  };
  RETURN_IF_ERROR(predictor->ForEachAnswer(TextsOf(open), {}, stage("relabelling"), judge));
  return concluded;
}

Rows Resolution::Relabelled(Rows rows, const Texts& trusted) const {
  for (v1::Row& row : rows) {
    row.clear_changed();
    const auto found = verdicts_.find(VerdictKey(row));
    if (found == verdicts_.end() || trusted.contains(row.text())) {
      if (changed_.contains(row.text())) row.set_changed(true);
      continue;
    }
    row.set_changed(true);
    // After two changes, it is still the first label that an old file brings back.
    if (!row.has_confidence()) row.set_stale_label(row.label());
    row.set_label(found->second.suggestion);
    row.set_confidence(std::round(1e4 * found->second.confidence) / 1e4);
  }
  return rows;
}

Rows Resolution::StaleRows() const {
  Rows rows = suspects_;
  std::erase_if(rows, [&](const v1::Row& row) { return !IsStale(row); });
  rows = Relabelled(std::move(rows));
  for (v1::Row& row : rows) row.clear_changed();
  std::ranges::stable_sort(rows, {}, &v1::Row::confidence);
  return rows;
}

v1::Conflicts Resolution::Record() const {
  v1::Conflicts record;
  record.set_strategy(strategy_);
  record.set_stale_rows(static_cast<int>(verdicts_.size()));
  for (size_t i = 0; i < changes_.size(); ++i) {
    v1::Change& change = *record.add_changes();
    change.set_label(changes_[i].label);
    change.mutable_old_labels()->Assign(changes_[i].sources.begin(), changes_[i].sources.end());
    change.set_new_rows(new_rows_[i]);
    change.set_confirmed(declared_);
    change.set_stale_rows(static_cast<int>(
        std::ranges::count(verdicts_, i, [](const auto& entry) { return entry.second.change; })));
  }
  SetSummary(record);
  return record;
}

}  // namespace noflip
