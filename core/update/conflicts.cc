#include "core/update/conflicts.h"

#include <algorithm>
#include <utility>

#include "core/base/wording.h"
#include "core/evaluate/label_names.h"
#include "core/update/renaming.h"
#include "core/update/training.h"

namespace noflip {
namespace {

Resolution::Stage StagesOf(JobContext& job) {
  return [&job](std::string_view name) { return job.Stage(name); };
}

}  // namespace

absl::Status AdmitConflicts(v1::TrainUpdateRequest& request, const Servable& live,
                            const Method& method) {
  const v1::ConflictStrategy strategy = request.conflicts();
  if (!v1::ConflictStrategy_IsValid(strategy)) {
    return absl::InvalidArgumentError("there is no such strategy for conflicts");
  }
  if (strategy == v1::CONFLICT_STRATEGY_MIX && !request.affected_labels().empty()) {
    return absl::InvalidArgumentError(
        "mix trains on every row as it is, so affected labels have no effect");
  }
  if (live.task().format().parts() != nullptr) {
    if (!request.affected_labels().empty() ||
        (strategy != v1::CONFLICT_STRATEGY_UNSPECIFIED && strategy != v1::CONFLICT_STRATEGY_MIX)) {
      return Refuse("changes of meaning are not handled for ", live.task().traits().noun,
                    "; send the old rows again with their new answers");
    }
  }
  if (strategy == v1::CONFLICT_STRATEGY_MULTITASK && method.from_pretrained) {
    return absl::InvalidArgumentError("multitask goes on from old's head, and retrain has none");
  }
  if (strategy == v1::CONFLICT_STRATEGY_MULTITASK && method.needs_one_head) {
    return Refuse("multitask has two heads, and ", method.name, " holds one to old");
  }
  const LabelNames names(live);
  const Renames renames = RenamesOf(request.renames());
  for (std::string& label : *request.mutable_affected_labels()) {
    if (std::ranges::count(renames, label, &Renames::value_type::second) > 0 && !label.empty())
      continue;
    label = names.Spelling(label);
    if (!names.Knows(label)) {
      return absl::InvalidArgumentError(
          absl::StrCat("an affected label is one that the old rows have, and ", request.model(),
                       " ", names.DescribeMissing(label)));
    }
    if (renames.contains(label)) label = renames.at(label);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Resolution>> FindConflicts(const v1::TrainUpdateRequest& request,
                                                        JobContext& job, const CheckpointPtr& old,
                                                        const UpdateRows& rows,
                                                        Warnings& warnings) {
  if (old->task().format().parts() != nullptr) return std::nullopt;
  Resolution::Inputs inputs{
      .strategy = request.conflicts(),
      .affected = {request.affected_labels().begin(), request.affected_labels().end()},
      .seed = request.recipe().has_seed() ? request.recipe().seed() : kDefaultSeed,
      .held_out = TextSet(rows.merged.splits.dev),
      .read_others = [&]() -> absl::StatusOr<Rows> {
        ASSIGN_OR_RETURN(Rows others, rows.read_feedback());
        others.insert(others.begin(), rows.pins.begin(), rows.pins.end());
        return others;
      }};
  for (const Rows* side : {&rows.merged.splits.train, &rows.merged.splits.dev}) {
    for (const v1::Row& row : *side) {
      (rows.informative.contains(row.text()) ? inputs.new_rows : inputs.old_rows).push_back(row);
    }
  }
  ASSIGN_OR_RETURN(std::optional<Resolution> resolution,
                   Resolution::Find(old, inputs, job.backend(), StagesOf(job)));
  const bool expected = inputs.strategy != v1::CONFLICT_STRATEGY_UNSPECIFIED ||
                        !inputs.affected.empty() ||
                        std::ranges::any_of(inputs.new_rows, &v1::Row::changed);
  if (!resolution && expected && inputs.strategy != v1::CONFLICT_STRATEGY_MIX) {
    warnings.emplace_back(
        "no change of meaning was found, so all rows were mixed: too few new rows have another "
        "label than the live model gives them");
  }
  return resolution;
}

absl::StatusOr<TrainingSpec> WithPlannedHead(JobContext& job, TrainingSpec spec,
                                             const Resolution& resolution, const Rows& dev) {
  HeadPlan plan = resolution.Head(*spec.start, spec.labels);
  const Config config = spec.start->config();
  if (spec.fisher != nullptr) {
    spec.fisher = std::make_shared<const Weights>(PickHeadRows(config, *spec.fisher, plan.rows));
  }
  if (std::ranges::count(plan.rows, kNoRow) > 0) {
    ASSIGN_OR_RETURN(spec, WithProbe(job, std::move(spec), dev));
  }
  if (spec.probe) {
    spec.start = std::exchange(spec.probe, nullptr);
    for (int64_t row = 0; row < std::ssize(plan.rows); ++row) {
      if (plan.rows[row] == kNoRow) plan.rows[row] = row % std::ssize(spec.labels);
    }
  }
  spec.start =
      spec.start->With(plan.labels, PickHeadRows(config, spec.start->weights(), plan.rows));
  spec.labels = plan.labels;
  spec.second_head = plan.second_head;
  return spec;
}

absl::StatusOr<Resolution> ConcludeConflicts(JobContext& job, const Resolution& resolution,
                                             const CheckpointPtr& candidate, const Rows& pins,
                                             Warnings& warnings) {
  ASSIGN_OR_RETURN(Resolution concluded,
                   resolution.Concluded(candidate, job.backend(), StagesOf(job)));
  std::set<std::string> doubted;
  for (const v1::Row& pin : pins) {
    if (concluded.IsStale(pin)) doubted.insert(pin.id());
  }
  if (!doubted.empty()) {
    warnings.push_back(absl::StrCat(
        "the change may be meant for the texts of ",
        Listed(std::vector(doubted.begin(), doubted.end())),
        " too; a pin binds until its text is pinned with another label, or it is deleted"));
  }
  return concluded;
}

Splits RelabelStaleRows(Splits splits, const Resolution& resolution, const UpdateRows& rows) {
  const Texts pinned = TextSet(rows.pins);
  for (Rows* side : {&splits.train, &splits.dev}) {
    *side = resolution.Relabelled(std::move(*side), pinned);
    // A label that a person replaced as part of the change is as stale as one that was judged so.
    for (v1::Row& row : *side) {
      const auto had = rows.overruled.find(row.text());
      if (!row.changed() || had == rows.overruled.end() || had->second == row.label()) continue;
      if (row.stale_label().empty()) row.set_stale_label(had->second);
    }
  }
  return splits;
}

}  // namespace noflip
