#include "core/update/update_rows.h"

#include <ranges>

#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/conflicts/known_rows.h"
#include "core/data/label_spelling.h"
#include "core/evaluate/new_labels.h"
#include "core/evaluate/pin_checks.h"
#include "core/store/collected_rows.h"
#include "core/update/job_rows.h"
#include "core/update/renaming.h"

namespace noflip {
namespace {

using Request = v1::TrainUpdateRequest;

// A pin that the live model gets wrong, or that was fixed since the last update, is trained on this
// many times in an epoch.
constexpr int kBrokenPinRepeats = 4;
// This many of the latest updates are searched for rows that the live model never got.
constexpr int kUpdatesToRecall = 5;

// The pins as rows to train on, as they were when the job first started.
absl::StatusOr<Rows> SnapshotPinRows(JobContext& job, const Servable& live) {
  if (job.attachments().contains(kPinRows)) return job.ReadRows(kPinRows);
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  Rows rows;
  for (const v1::Pin& pin : pins) {
    if (pin.stale()) continue;
    v1::Row row;
    row.set_id(pin.id());
    row.set_text(pin.text());
    row.set_label(pin.label());
    const bool newly_fixed = std::ranges::any_of(
        live.fixes, [&](const Fix& fix) { return fix.pin == pin.id() && !fix.before_update; });
    rows.insert(rows.end(), pin.held() && !newly_fixed ? 1 : kBrokenPinRepeats, row);
  }
  ASSIGN_OR_RETURN(const HeldBlobs held,
                   job.registry().blobs().Put({{std::string(kPinRows), EncodeRows(rows)}}));
  PutUnder("", held.digests(), job.attachments());
  RETURN_IF_ERROR(job.Save());
  return rows;
}

// Updates after the one whose rows are inherited were never released, or have been undone.
absl::Status WarnOfRowsLeftOut(JobContext& job, const Servable& live, const Renames& renames,
                               const UpdateRows& all, Warnings& warnings) {
  ASSIGN_OR_RETURN(const std::vector<v1::Update> updates,
                   job.registry().List<v1::Update>(job.model(), kUpdatesToRecall));
  const Servable owner = FindRowsOwner(job.registry(), live);
  std::map<std::string, std::string> labels;
  for (const Rows* side : {&all.merged.splits.train, &all.merged.splits.dev}) {
    for (const v1::Row& row : *side) labels[row.text()] = row.label();
  }
  Texts settled = all.informative;  // Only a text's newest label counts.
  for (const v1::Update& update : updates) {
    if (owner.update && update.id() == owner.update->id()) break;
    Rows given = ReadDataset(job.registry(), update.given_dataset()).value_or(Rows());
    RenameRows(renames, given);
    const size_t missing =
        std::ranges::count_if(std::views::reverse(given), [&](const v1::Row& row) {
          return settled.insert(row.text()).second && labels[row.text()] != row.label();
        });
    if (missing == 0) continue;
    warnings.push_back(
        absl::StrCat("left out: ", Counted(missing, "row"), " of ", update.id(), ", which ",
                     update.released() ? "was rolled back or is at alpha 1" : "was never released",
                     "; to add them, train on the dataset ", update.given_dataset()));
  }
  return absl::OkStatus();
}

// Returns older rows with the current names of their labels, without the rows whose label the model
// lacks.
Rows WithCurrentLabels(Rows rows, const Servable& live, const Renames& renames) {
  const LabelNames names(live);
  for (v1::Row& row : rows) {
    row.set_label(names.Spelling(row.label()));
    row.set_stale_label(names.Spelling(row.stale_label()));
  }
  std::erase_if(rows, [&](const v1::Row& row) { return !names.Knows(row.label()); });
  RenameRows(renames, rows);
  return rows;
}

// Rows with a label's earlier name would undo its rename, and no gate would count that as a flip.
absl::Status CheckNoFormerLabels(const Request& request, const Servable& live,
                                 const Splits& given) {
  if (request.conflicts() != v1::CONFLICT_STRATEGY_UNSPECIFIED ||
      !request.affected_labels().empty()) {
    return absl::OkStatus();
  }
  const LabelNames names(live);
  for (const Rows* side : {&given.train, &given.dev}) {
    std::vector<std::string> former = LabelsOf(*side);
    std::erase_if(former, [&](const std::string& label) {
      return SpellingKey(names.CurrentName(label)) == SpellingKey(label);
    });
    if (former.empty()) continue;
    return WithReason(
        Refuse("the rows have labels that were renamed or retired: ", ListedQuoted(former)),
        reasons::kFormerLabels);
  }
  return absl::OkStatus();
}

// The datasets of an update that was never released hold guesses, which must not pass for labels
// that a person gave.
absl::Status CheckNoNewSuggestions(const Request& request, const KnownRows& memory,
                                   const Splits& given) {
  for (const Rows* side : {&given.train, &given.dev}) {
    for (const v1::Row& row : *side) {
      if (!row.has_confidence() || memory.HasLabel(row) || !request.affected_labels().empty())
        continue;
      return WithReason(Refuse(Quoted(row.text()), " has the label ", Quoted(row.label()),
                               " only as a model's suggestion"),
                        reasons::kSuggestedLabels);
    }
  }
  return absl::OkStatus();
}

// Sets the given rows, as they count after renames and earlier changes of meaning. Returns the
// texts that tell the model something new.
absl::StatusOr<Texts> ReadGiven(const Request& request, JobContext& job, const Servable& live,
                                const Renames& renames, RowsToMerge& rows, Warnings& warnings) {
  std::vector<std::string> named;
  for (const auto& [label, to] : renames) named.insert(named.end(), {label, to});
  LabelNames names(live.Labels(), named);
  ASSIGN_OR_RETURN(rows.given, ReadGivenRows(job, names, warnings));
  RETURN_IF_ERROR(ConformRows(live.task(), live.input(), rows.given));
  for (const Rows* side : {&rows.given.train, &rows.given.dev})
    RETURN_IF_ERROR(CheckNotNumbered(names.known(), *side));
  RETURN_IF_ERROR(CheckNoMistypedLabel(names.known(), rows.given));

  KnownRows memory;
  memory.Add(rows.had.train);
  memory.Add(rows.had.dev);

  const int retired = RenameRows(renames, rows.given);
  if (retired > 0)
    warnings.push_back("left out for a retired label: " + Counted(retired, "given row"));
  RETURN_IF_ERROR(CheckNoFormerLabels(request, live, rows.given));
  RETURN_IF_ERROR(CheckNoNewSuggestions(request, memory, rows.given));
  const int recalled = memory.Recall(rows.given.train) + memory.Recall(rows.given.dev);
  if (recalled > 0) {
    warnings.push_back(absl::StrCat(
        Counted(recalled, "given row"),
        " had a label that a person replaced in a change of meaning, and kept the replacement; "
        "to insist on a label, mark its row with changed=false"));
  }
  Texts informative;
  for (const Rows* side : {&rows.given.train, &rows.given.dev}) {
    for (const v1::Row& row : *side) {
      if (memory.IsNews(row)) informative.insert(row.text());
    }
  }
  return informative;
}

Rows RowsToTrain(const Request& request, const UpdateRows& all) {
  const Texts pinned = TextSet(all.pins);
  const Texts only = TextSet(all.given);
  Rows rows = all.pins;
  std::ranges::copy_if(all.merged.splits.train, std::back_inserter(rows), [&](const v1::Row& row) {
    return !pinned.contains(row.text()) &&
           (request.merge() != Request::MERGE_ONLY || only.contains(row.text()));
  });
  std::ranges::stable_sort(rows, {}, &v1::Row::text);
  return rows;
}

}  // namespace

absl::StatusOr<UpdateRows> GatherRows(const Request& request, JobContext& job, const Servable& live,
                                      const Renames& renames, Warnings& warnings) {
  UpdateRows all;
  ASSIGN_OR_RETURN(all.pins, SnapshotPinRows(job, live));
  RenameRows(renames, all.pins);
  RowsToMerge rows{.replace = request.merge() == Request::MERGE_REPLACE,
                   .pinned = TextSet(all.pins)};
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), live));
  if (const int retired = RenameRows(renames, rows.had); retired > 0) {
    warnings.push_back("left out for a retired label: " + Counted(retired, "stored row"));
  }
  ASSIGN_OR_RETURN(rows.trained, ReadTrainedTexts(job.registry(), {&live, 1}, warnings));
  ASSIGN_OR_RETURN(rows.key, KeyByTokens(job.predictors(), live.new_side));
  ASSIGN_OR_RETURN(all.informative, ReadGiven(request, job, live, renames, rows, warnings));
  for (const Rows* side : {&rows.had.train, &rows.had.dev}) {
    for (const v1::Row& row : *side) {
      if (all.informative.contains(row.text())) all.overruled[row.text()] = row.label();
    }
  }
  all.merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(all.merged.splits.dev));
  warnings.insert(warnings.end(), all.merged.warnings.begin(), all.merged.warnings.end());
  RETURN_IF_ERROR(WarnOfRowsLeftOut(job, live, renames, all, warnings));
  all.given = std::move(rows.given.train);
  all.to_train = RowsToTrain(request, all);
  all.read_feedback = [&job, live, renames]() -> absl::StatusOr<Rows> {
    ASSIGN_OR_RETURN(Rows feedback, ReadCollectedRows(job.registry(), kFeedbackKind, job.model()));
    return WithCurrentLabels(std::move(feedback), live, renames);
  };
  return all;
}

}  // namespace noflip
