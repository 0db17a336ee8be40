#include "core/update/candidate.h"

#include "absl/container/flat_hash_set.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/text_pair.h"
#include "core/checkpoint/blend.h"
#include "core/checkpoint/folder.h"
#include "core/hub/repo_name.h"
#include "core/predict/text_input.h"
#include "core/update/conflicts.h"
#include "core/update/guard_plan.h"
#include "core/update/training.h"
#include "core/update/vocabulary.h"
#include "core/workflow/model_source.h"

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

// Each text once, in order. Those with a label are trained on already, or must stay unseen.
absl::StatusOr<Rows> ReadUnlabelled(JobContext& job, const TextKey& key, const Rows& to_train,
                                    const Splits& all, Warnings& warnings) {
  if (!job.attachments().contains("unlabelled")) return Rows();
  ASSIGN_OR_RETURN(const Rows given, job.ReadRows("unlabelled"));
  const v1::TextInput input =
      IsPair(to_train.at(0).text()) ? v1::TEXT_INPUT_PAIR : v1::TEXT_INPUT_SINGLE;
  for (const v1::Row& row : given) RETURN_IF_ERROR(CheckInput(input, row.text()));
  Texts texts = TextSet(given);
  const size_t distinct = texts.size();
  absl::flat_hash_set<uint64_t> labelled;
  for (const Rows* rows : {&to_train, &all.train, &all.dev}) {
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

}  // namespace

absl::Status AdmitCandidate(Request& request, const Servable& live, JobAdmission& admission) {
  if (request.recipe().method().empty()) request.mutable_recipe()->set_method(kFinetune.name);
  RETURN_IF_ERROR(CheckRequest(request.recipe(), !request.unlabelled().empty()));
  ASSIGN_OR_RETURN(const v1::BlendKind blend, ChooseBlend(request.blend(), live));
  request.set_blend(blend);
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  RETURN_IF_ERROR(CheckSuits(*method, live.task()));
  RETURN_IF_ERROR(AdmitConflicts(request, live, *method));
  if (!method->from_pretrained) {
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

absl::StatusOr<TrainingStart> ChooseStart(const Request& request, JobContext& job,
                                          const CheckpointPtr& old, const UpdateRows& rows) {
  if (rows.to_train.empty())
    return absl::FailedPreconditionError(
        "every row given is a dev row, so none is left to train on");
  RETURN_IF_ERROR(CheckVocabularyCovers(*old, rows.given));
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  if (!method->from_pretrained) return TrainingStart{old};
  ASSIGN_OR_RETURN(const SourceFiles source, FetchSource(request.base(), job));
  absl::StatusOr<CheckpointPtr> encoder = ReadEncoder(source.files);
  if (encoder.ok()) encoder = EncoderToRetrain(**encoder, *old);
  RETURN_IF_ERROR(About(source.name, encoder.status()));
  return TrainingStart{*encoder, source.name};
}

absl::StatusOr<StagedFisher> FisherIfNeeded(const Request& request, JobContext& job,
                                            const StoredCheckpoint& old, const UpdateRows& rows) {
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  if (request.blend() != v1::BLEND_KIND_FISHER && !method->needs_fisher) return StagedFisher();
  return StageFisher(job, old, rows.ForTraining());
}

absl::StatusOr<TrainingSpec> PlanTraining(const Request& request, JobContext& job,
                                          const CheckpointPtr& old, const TrainingStart& start,
                                          const UpdateRows& rows,
                                          const std::optional<Resolution>& resolution,
                                          FisherInformation fisher, Warnings& warnings) {
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  // The fallback needs no row in the head, so only train rows give it one.
  ASSIGN_OR_RETURN(const v1::Model model, job.registry().Get<v1::Model>(job.model(), job.model()));
  Splits labelled = rows.ForTraining();
  std::erase_if(labelled.dev,
                [&](const v1::Row& row) { return row.label() == model.fallback_label(); });
  TrainingSpec spec{
      .start = start.checkpoint,
      .labels = LabelsToTrain(old->task(),
                              method->from_pretrained ? Distinct(old->labels()) : old->labels(),
                              labelled, warnings),
      .examples = resolution ? resolution->Examples(rows.to_train, TextSet(rows.pins))
                             : ExamplesOf(rows.to_train),
      .fisher = std::move(fisher)};
  ASSIGN_OR_RETURN(spec.unlabelled, ReadUnlabelled(job, KeyByTokens(old), rows.to_train,
                                                   rows.merged.splits, warnings));
  const bool adds_labels = Distinct(spec.labels).size() > Distinct(old->labels()).size();
  spec.runs = WithRequest(DefaultRecipe(*method, old->config(), spec.examples.size(), adds_labels),
                          request.recipe(), !spec.unlabelled.empty());
  if (resolution && !method->from_pretrained)
    return WithPlannedHead(job, std::move(spec), *resolution, rows.merged.splits.dev);
  return WithProbe(job, std::move(spec), rows.merged.splits.dev);
}

}  // namespace noflip
