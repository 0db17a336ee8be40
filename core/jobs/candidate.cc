#include "core/jobs/candidate.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/evaluate/lineage.h"
#include "core/hub/repo_name.h"
#include "core/jobs/conflicts.h"
#include "core/jobs/importance.h"
#include "core/jobs/model_source.h"
#include "core/jobs/training.h"
#include "core/jobs/vocabulary.h"
#include "core/weights/blend.h"
#include "core/weights/folder.h"

namespace noflip {
namespace {

using Request = v1::TrainUpdateRequest;

// The hub's "owner/name@commit" that the live weights descend from.
absl::StatusOr<std::string> FindPretrained(Catalog& catalog, const std::string& model) {
  ASSIGN_OR_RETURN(const v1::Release live, catalog.GetLive(model));
  std::optional<v1::Checkpoint> at = catalog.Find<v1::Checkpoint>(model, live.checkpoint());
  while (at && !at->parent().empty()) at = catalog.Find<v1::Checkpoint>(model, at->parent());
  if (at && at->origin() == v1::Checkpoint::ORIGIN_TRAINED &&
      at->source().find('@') != std::string::npos && RepoName::Parse(at->source()).ok()) {
    return at->source();
  }
  return WithReason(absl::FailedPreconditionError(
                        absl::StrCat("retrain starts from the pretrained encoder, and ", model,
                                     " was not trained here from one on the hub")),
                    reasons::kNoBase);
}

// Refuses, before the training, an encoder whose result would not blend with old.
absl::StatusOr<NetworkPtr> FetchPretrained(const Request& request, JobContext& job,
                                           const Network& old, std::string& name) {
  ASSIGN_OR_RETURN(const SourceFiles source, FetchSource(request.base(), job));
  name = source.name;
  const absl::StatusOr<NetworkPtr> base = ReadEncoder(source.files);
  RETURN_IF_ERROR(About(name, base.status()));
  absl::StatusOr<NetworkPtr> start = EncoderToRetrain(**base, old);
  RETURN_IF_ERROR(About(name, start.status()));
  return start;
}

// Each text once, in order. Those with a label are trained on already, or must stay unseen.
absl::StatusOr<Rows> ReadUnlabelled(JobContext& job, const TextKey& key, const Rows& taught,
                                    const Splits& all, std::vector<std::string>& warnings) {
  if (!job.attachments().contains("unlabelled")) return Rows();
  ASSIGN_OR_RETURN(const Rows given, job.ReadRows("unlabelled"));
  Texts texts = TextSet(given);
  const size_t distinct = texts.size();
  absl::flat_hash_set<uint64_t> labelled;
  for (const Rows* rows : {&taught, &all.train, &all.dev}) {
    for (const v1::Row& row : *rows) labelled.insert(key(row.text()));
  }
  std::erase_if(texts, [&](const std::string& text) { return labelled.contains(key(text)); });
  if (texts.empty()) {
    warnings.emplace_back("every unlabelled text is a train or dev row, so it did not self-train");
  } else if (texts.size() < distinct) {
    warnings.push_back(absl::StrCat("not self-trained on, as train or dev rows: ",
                                    Counted(distinct - texts.size(), "unlabelled text")));
  }
  Rows rows;
  for (const std::string& text : texts) rows.emplace_back().set_text(text);
  return rows;
}

// A label that a person replaced as part of the change is as stale as those that were judged so.
void NoteOverruled(const UpdateRows& all, Rows& rows) {
  for (v1::Row& row : rows) {
    const auto had = all.overruled.find(row.text());
    if (!row.changed() || had == all.overruled.end() || had->second == row.label()) continue;
    if (row.stale_label().empty()) row.set_stale_label(had->second);
  }
}

}  // namespace

absl::Status AdmitCandidate(Request& request, const Target& live, Admission& admission) {
  const TaskKind task = live.parses() ? TaskKind::kParse : TaskKind::kClassify;
  if (request.recipe().method().empty()) request.mutable_recipe()->set_method(kFinetune.name);
  RETURN_IF_ERROR(CheckRequest(request.recipe(), !request.unlabelled().empty()));
  RETURN_IF_ERROR(CheckBlendKind(request.blend()));
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  RETURN_IF_ERROR(CheckSuits(*method, task));
  RETURN_IF_ERROR(AdmitConflicts(request, live, *method));
  if (!method->starts_afresh) {
    if (!request.has_base()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        method->name, " continues from what is live; only the method retrain takes a base"));
  }
  if (!request.has_base()) {
    ASSIGN_OR_RETURN(*request.mutable_base()->mutable_repo(),
                     FindPretrained(admission.catalog, request.model()));
  }
  return AdmitSource(request.base(), admission);
}

absl::Status TrainCandidate(const Request& request, JobContext& job, UpdateRows& rows,
                            NewUpdate& update) {
  if (rows.ToTrain(request).empty()) {
    return absl::FailedPreconditionError(
        "every row given is a dev row, so none is left to train on");
  }
  const StoredCheckpoint& stored = update.old_side.stored;
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  ASSIGN_OR_RETURN(const NetworkPtr old,
                   job.runtime().blends.GetNetwork(BlendKey(stored).old_side()));
  RETURN_IF_ERROR(CheckVocabularyCovers(*old, rows.given));
  Course course{.start = old};
  std::string source;
  if (method->starts_afresh) {
    ASSIGN_OR_RETURN(course.start, FetchPretrained(request, job, *old, source));
  }
  ASSIGN_OR_RETURN(std::optional<Resolution> resolution,
                   FindConflicts(request, job, old, rows, update.warnings));
  Splits taught = {rows.ToTrain(request), rows.merged.splits.dev};
  course.labels = LabelsToTrain(method->starts_afresh ? Distinct(old->labels()) : old->labels(),
                                taught, update.warnings);
  course.examples = resolution ? resolution->Examples(taught.train, TextSet(rows.pins))
                               : ExamplesOf(taught.train);
  const bool weighted = request.blend() == v1::BLEND_KIND_FISHER;
  if (weighted || method->needs_importance) {
    ASSIGN_OR_RETURN(const WrittenImportance importance, SettleImportance(job, stored, taught));
    course.importance = importance.values;
    if (weighted) update.importance = importance.blob;
  }
  ASSIGN_OR_RETURN(course.unlabelled, ReadUnlabelled(job, KeyByTokens(old), taught.train,
                                                     rows.merged.splits, update.warnings));
  const bool adds_labels = Distinct(course.labels).size() > Distinct(old->labels()).size();
  course.runs =
      WithRequest(DefaultRecipe(*method, old->config(), course.examples.size(), adds_labels),
                  request.recipe(), !course.unlabelled.empty());
  if (resolution && !method->starts_afresh) PlanHead(*resolution, course);

  ASSIGN_OR_RETURN(const NetworkPtr trained, TrainRuns(job, course, taught.dev));
  if (resolution) {
    RETURN_IF_ERROR(RecordConflicts(job, trained, rows.pins, *resolution, update));
    const Texts pinned = TextSet(rows.pins);
    for (Rows* some :
         {&taught.train, &taught.dev, &rows.merged.splits.train, &rows.merged.splits.dev}) {
      resolution->Apply(*some, pinned);
      NoteOverruled(rows, *some);
    }
  }
  ASSIGN_OR_RETURN(update.new_side,
                   WriteTrained(job, *trained, course, taught, v1::Checkpoint::ORIGIN_CANDIDATE));
  update.new_side.record().set_source(source);
  *update.new_side.record().mutable_tags() = request.tags();
  return absl::OkStatus();
}

}  // namespace noflip
