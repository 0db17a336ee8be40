#include "core/jobs/conflicts.h"

#include <algorithm>

#include "core/base/wording.h"
#include "core/evaluate/label_names.h"
#include "core/jobs/renaming.h"

namespace noflip {
namespace {

Resolution::Stage StagesOf(JobContext& job) {
  return [&job](std::string_view name) { return job.Stage(name); };
}

}  // namespace

absl::Status AdmitConflicts(v1::TrainUpdateRequest& request, const Target& live,
                            const Method& method) {
  const v1::ConflictStrategy strategy = request.conflicts();
  if (!v1::ConflictStrategy_IsValid(strategy)) {
    return absl::InvalidArgumentError("there is no such strategy for conflicts");
  }
  if (strategy == v1::CONFLICT_STRATEGY_MIX && !request.affected_labels().empty()) {
    return absl::InvalidArgumentError(
        "mix trains on every row as it is, so affected labels have no effect");
  }
  if (strategy == v1::CONFLICT_STRATEGY_MULTITASK && method.starts_afresh) {
    return absl::InvalidArgumentError("multitask goes on from old's head, and retrain has none");
  }
  if (strategy == v1::CONFLICT_STRATEGY_MULTITASK && method.name == kDistill.name) {
    return absl::InvalidArgumentError("multitask has two heads, and distill holds one to old");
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
                       " ", names.Lacks(label)));
    }
    if (renames.contains(label)) label = renames.at(label);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Resolution>> FindConflicts(const v1::TrainUpdateRequest& request,
                                                        JobContext& job, const NetworkPtr& old,
                                                        const UpdateRows& rows,
                                                        std::vector<std::string>& warnings) {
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
      (rows.fresh.contains(row.text()) ? inputs.new_rows : inputs.old_rows).push_back(row);
    }
  }
  ASSIGN_OR_RETURN(std::optional<Resolution> resolution,
                   Resolution::Find(old, inputs, job.runtime().device, StagesOf(job)));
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

void PlanHead(const Resolution& resolution, Course& course) {
  const HeadPlan plan = resolution.Head(*course.start, course.labels);
  const Config& config = course.start->config();
  if (course.importance != nullptr) {
    course.importance =
        std::make_shared<const Weights>(PickHeadRows(config, *course.importance, plan.rows));
  }
  course.start =
      course.start->With(plan.labels, PickHeadRows(config, course.start->weights(), plan.rows));
  course.labels = plan.labels;
  course.second_head = plan.second_head;
}

absl::Status RecordConflicts(JobContext& job, const NetworkPtr& candidate, const Rows& pins,
                             Resolution& resolution, NewUpdate& update) {
  RETURN_IF_ERROR(resolution.Conclude(candidate, job.runtime().device, StagesOf(job)));
  *update.record.mutable_conflicts() = resolution.Record();
  std::set<std::string> doubted;
  for (const v1::Row& pin : pins) {
    if (resolution.IsStale(pin)) doubted.insert(pin.id());
  }
  if (!doubted.empty()) {
    update.warnings.push_back(absl::StrCat(
        "the change may be meant for the texts of ",
        Listed(std::vector(doubted.begin(), doubted.end())),
        " too; a pin binds until its text is pinned with another label, or it is deleted"));
  }
  ASSIGN_OR_RETURN(update.stale, WriteRows(job.registry(), resolution.StaleRows()));
  return absl::OkStatus();
}

}  // namespace noflip
