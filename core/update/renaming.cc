#include "core/update/renaming.h"

#include "core/base/printable.h"
#include "core/data/label_spelling.h"
#include "core/update/job_rows.h"

namespace noflip {
namespace {

absl::Status CheckNewLabel(const v1::Rename& rename, const Task& task) {
  const std::string& to = rename.new_label();
  if (to.empty()) return absl::OkStatus();
  if (to == rename.label()) return Refuse(Quoted(to), " is renamed to itself");
  if (to.size() > kMaxLabelBytes || CleanLabel(to) != to || !IsPlainLabel(to)) {
    return Refuse(Quoted(to),
                  " cannot be a label: it is too long, is a tree, or would be read from a file as ",
                  Quoted(CleanLabel(to)));
  }
  return task.format().CheckRename(rename.label(), to);
}

}  // namespace

absl::Status AdmitRenames(std::span<const Servable> sides, RenameList& renames) {
  const LabelNames names(AllLabels(sides));
  const std::vector<v1::Rename> earlier = sides[0].AllRenames();
  Renames seen;
  for (v1::Rename& rename : renames) {
    const bool repeated = std::ranges::count(earlier, rename.label(), &v1::Rename::label) > 0;
    if (!repeated) rename.set_label(names.Spelling(rename.label()));
    const std::string& label = rename.label();
    // A pipeline may keep its flags, for files that still have the old names.
    if (!names.Knows(label) && !repeated) {
      return Refuse("nothing was renamed or retired: ", sides[0].model.name(), " ",
                    names.DescribeMissing(label));
    }
    const std::string fallback = sides[0].fallback_label();
    if (label == fallback)
      return Refuse(Quoted(label), " is the fallback label; change that setting instead");
    // A retired label keeps its row in the head, so that its texts get the fallback.
    if (rename.new_label().empty()) rename.set_new_label(fallback);
    if (const std::string to = names.Spelling(rename.new_label()); to != label)
      rename.set_new_label(to);
    RETURN_IF_ERROR(CheckNewLabel(rename, sides[0].task()));
    if (seen.try_emplace(label, rename.new_label()).first->second != rename.new_label()) {
      return Refuse(Quoted(label), " is renamed or retired in two ways");
    }
  }
  for (const auto& [label, to] : seen) {
    if (!seen.contains(to)) continue;
    return Refuse(
        Quoted(label), " becomes ", Quoted(to),
        ", which is renamed or retired too; give each its final name, or use two updates");
  }
  return absl::OkStatus();
}

std::optional<std::string> RenamedAnswer(const Renames& renames, const std::string& answer) {
  return MapLabels(answer, [&](const std::string& label) {
    const auto found = renames.find(label);
    return found == renames.end() ? label : found->second;
  });
}

int RenameRows(const Renames& renames, Rows& rows) {
  if (renames.empty()) return 0;
  for (v1::Row& row : rows) {
    const bool differed = row.stale_label() != row.label();
    row.set_label(RenamedAnswer(renames, row.label()).value_or(""));
    row.set_stale_label(RenamedAnswer(renames, row.stale_label()).value_or(row.stale_label()));
    if (!differed || row.stale_label() != row.label()) continue;
    // The two labels are merged again.
    row.clear_stale_label();
    row.clear_confidence();
  }
  return static_cast<int>(
      std::erase_if(rows, [](const v1::Row& row) { return row.label().empty(); }));
}

int RenameRows(const Renames& renames, Splits& rows) {
  return RenameRows(renames, rows.train) + RenameRows(renames, rows.dev);
}

absl::StatusOr<StagedCheckpoint> StageRenamed(JobContext& job, const Servable& side,
                                              const Renames& renames) {
  const auto renamed = [&](const std::string& label) { return renames.contains(label); };
  if (std::ranges::none_of(side.LabelsServed(), renamed)) return StageBlend(job, side);
  ASSIGN_OR_RETURN(const CheckpointPtr before, job.predictors().Materialize(side.key()));
  const CheckpointPtr after = Renamed(*before, renames);
  RETURN_IF_ERROR(
      About(side.Name() + ", renamed", CheckLabels(Distinct(after->labels()), after->task())));
  ASSIGN_OR_RETURN(Splits rows, ReadMarkedRowsOf(job.registry(), side));
  RenameRows(renames, rows);
  ASSIGN_OR_RETURN(StagedCheckpoint saved,
                   StageCheckpoint(job, *after, v1::Checkpoint::ORIGIN_RENAMED, rows));
  saved.record().set_parent(side.old_side.record.id());
  saved.record().set_source(side.Name());
  return saved;
}

}  // namespace noflip
