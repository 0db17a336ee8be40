#include "core/jobs/update_rows.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/conflicts/memory.h"
#include "core/data/label_spelling.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/new_labels.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/renaming.h"
#include "core/store/collected_rows.h"

namespace noflip {
namespace {

using Request = v1::TrainUpdateRequest;

constexpr int kBrokenPinRepeats = 4;
constexpr int kUpdatesToRecall = 5;

// The pins as rows to train on, as they were when the job first started.
absl::StatusOr<Rows> SettlePinRows(JobContext& job) {
  if (job.attachments().contains(kPinRows)) return job.ReadRows(kPinRows);
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  Rows rows;
  for (const v1::Pin& pin : pins) {
    if (pin.stale()) continue;
    v1::Row row;
    row.set_id(pin.id());
    row.set_text(pin.text());
    row.set_label(pin.label());
    rows.insert(rows.end(), pin.held() ? 1 : kBrokenPinRepeats, row);
  }
  ASSIGN_OR_RETURN(const HeldBlobs held,
                   job.registry().blobs().Put({{std::string(kPinRows), EncodeRows(rows)}}));
  PutUnder("", held.digests(), job.attachments());
  RETURN_IF_ERROR(job.Save());
  return rows;
}

// Updates after the one whose rows are inherited were never released, or have been undone.
absl::Status WarnOfRowsLeftOut(JobContext& job, const Target& live, const Renames& renames,
                               const UpdateRows& all, std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const std::vector<v1::Update> updates,
                   job.registry().List<v1::Update>(job.model(), kUpdatesToRecall));
  const Target owner = RowsOwner(job.registry(), live);
  std::map<std::string, std::string> labels;
  for (const Rows* side : {&all.merged.splits.train, &all.merged.splits.dev}) {
    for (const v1::Row& row : *side) labels[row.text()] = row.label();
  }
  Texts settled = all.fresh;  // Only the newest word on a text counts.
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

// Rows from earlier times, with today's names. Those that the model cannot answer are left out.
Rows InLiveTerms(Rows rows, const Target& live, const Renames& renames) {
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
absl::Status CheckNoFormerLabels(const Request& request, const Target& live, const Splits& given) {
  if (request.conflicts() != v1::CONFLICT_STRATEGY_UNSPECIFIED ||
      !request.affected_labels().empty()) {
    return absl::OkStatus();
  }
  const LabelNames names(live);
  for (const Rows* side : {&given.train, &given.dev}) {
    std::vector<std::string> former = LabelsOf(*side);
    std::erase_if(former, [&](const std::string& label) {
      return SpellingKey(names.Today(label)) == SpellingKey(label);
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
absl::Status CheckNoNewSuggestions(const Request& request, const RowMemory& memory,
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

// Sets the given rows, as they count after renames and earlier judgements. Returns the fresh texts.
absl::StatusOr<Texts> ReadGiven(const Request& request, JobContext& job, const Target& live,
                                const Renames& renames, RowsToMerge& rows,
                                std::vector<std::string>& warnings) {
  std::vector<std::string> named;
  for (const auto& [label, to] : renames) named.insert(named.end(), {label, to});
  LabelNames names(live.Labels(), named);
  ASSIGN_OR_RETURN(rows.given, ReadGivenRows(job, names, warnings));
  RETURN_IF_ERROR(CheckAnswersSuit(live.parses(), rows.given));
  for (const Rows* side : {&rows.given.train, &rows.given.dev})
    RETURN_IF_ERROR(CheckNotNumbered(names.known(), *side));
  RETURN_IF_ERROR(CheckNoMistypedLabel(names.known(), rows.given));

  RowMemory memory;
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
  Texts fresh;
  for (const Rows* side : {&rows.given.train, &rows.given.dev}) {
    for (const v1::Row& row : *side) {
      if (memory.IsNews(row)) fresh.insert(row.text());
    }
  }
  return fresh;
}

}  // namespace

Rows UpdateRows::ToTrain(const Request& request) const {
  const Texts pinned = TextSet(pins);
  const Texts only = TextSet(given);
  Rows rows = pins;
  std::ranges::copy_if(merged.splits.train, std::back_inserter(rows), [&](const v1::Row& row) {
    return !pinned.contains(row.text()) &&
           (request.merge() != Request::MERGE_ONLY || only.contains(row.text()));
  });
  std::ranges::stable_sort(rows, {}, &v1::Row::text);
  return rows;
}

absl::StatusOr<UpdateRows> GatherRows(const Request& request, JobContext& job, const Target& live,
                                      const Renames& renames, std::vector<std::string>& warnings) {
  UpdateRows all;
  ASSIGN_OR_RETURN(all.pins, SettlePinRows(job));
  RenameRows(renames, all.pins);
  RowsToMerge rows{.replace = request.merge() == Request::MERGE_REPLACE,
                   .pinned = TextSet(all.pins)};
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), live));
  if (const int retired = RenameRows(renames, rows.had); retired > 0) {
    warnings.push_back("left out for a retired label: " + Counted(retired, "stored row"));
  }
  ASSIGN_OR_RETURN(rows.trained, ReadTrainedTexts(job.registry(), {&live, 1}, warnings));
  ASSIGN_OR_RETURN(rows.key, KeyByTokens(job.runtime().blends, live.new_side));
  ASSIGN_OR_RETURN(all.fresh, ReadGiven(request, job, live, renames, rows, warnings));
  for (const Rows* side : {&rows.had.train, &rows.had.dev}) {
    for (const v1::Row& row : *side) {
      if (all.fresh.contains(row.text())) all.overruled[row.text()] = row.label();
    }
  }
  all.merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(all.merged.splits.dev));
  warnings.insert(warnings.end(), all.merged.warnings.begin(), all.merged.warnings.end());
  RETURN_IF_ERROR(WarnOfRowsLeftOut(job, live, renames, all, warnings));
  all.given = std::move(rows.given.train);
  all.read_feedback = [&job, live, renames]() -> absl::StatusOr<Rows> {
    ASSIGN_OR_RETURN(Rows feedback, ReadCollectedRows(job.registry(), kFeedbackKind, job.model()));
    return InLiveTerms(std::move(feedback), live, renames);
  };
  return all;
}

}  // namespace noflip
