#include "core/jobs/new_checkpoint.h"

#include "core/base/printable.h"
#include "core/base/version.h"
#include "core/flips/count.h"
#include "core/jobs/job_rows.h"
#include "core/release/publish.h"
#include "core/weights/folder.h"

namespace noflip {
namespace {

// Too high a learning rate can ruin the weights without making any number overflow.
void WarnOfCollapse(const AnswerTable& dev, v1::Checkpoint& record) {
  bool truths_differ = false;
  for (int row = 1; row < dev.rows(); ++row) {
    if (dev.answer(0, row) != dev.answer(0, 0)) return;
    truths_differ |= dev.truth(row) != dev.truth(0);
  }
  if (!truths_differ) return;
  record.add_warnings(absl::StrCat("it answers ", Quoted(dev.answer(0, 0)),
                                   " to every dev row, so it has learnt nothing of them"));
}

}  // namespace

absl::StatusOr<NewCheckpoint> WriteCheckpoint(JobContext& job, const Network& network,
                                              v1::Checkpoint::Origin origin, const Splits& rows) {
  NewCheckpoint checkpoint;
  ASSIGN_OR_RETURN(const Files files, WriteFolder(network));
  ASSIGN_OR_RETURN(checkpoint.files, job.registry().blobs().Put(files));
  ASSIGN_OR_RETURN(checkpoint.train, WriteRows(job.registry(), rows.train));
  ASSIGN_OR_RETURN(checkpoint.dev, WriteRows(job.registry(), rows.dev));
  checkpoint.stored.files = checkpoint.files.digests();

  v1::Checkpoint& record = checkpoint.record();
  record.set_model(job.model());
  record.set_origin(origin);
  record.set_family(network.family());
  record.set_task(network.config().task == TaskKind::kParse ? v1::TASK_PARSE : v1::TASK_CLASSIFY);
  for (const std::string& label : Distinct(network.labels())) record.add_labels(label);
  record.set_max_tokens(network.max_tokens());
  record.set_digest(DigestOf(checkpoint.stored.files));
  for (const auto& [name, bytes] : files) {
    record.set_size_bytes(record.size_bytes() + static_cast<int64_t>(bytes.size()));
  }
  record.set_job(job.job().id());
  auto& versions = *record.mutable_versions();
  versions["noflip"] = Version();
  versions["libtorch"] = LibTorchVersion();
  versions["device"] = job.runtime().device.name();
  versions["threads"] = absl::StrCat(job.runtime().device.threads());
  return checkpoint;
}

absl::StatusOr<NewCheckpoint> SaveLiveBlend(JobContext& job, const Target& live) {
  const BlendKey key = live.key();
  if (key.is_one_checkpoint()) {
    return NewCheckpoint{.stored = live.alpha == Alpha::Old() ? live.old_side : live.new_side};
  }
  ASSIGN_OR_RETURN(const NetworkPtr blend, job.runtime().blends.BlendAsNetwork(key));
  ASSIGN_OR_RETURN(const Splits rows, ReadRowsOf(job.registry(), live));
  ASSIGN_OR_RETURN(NewCheckpoint saved,
                   WriteCheckpoint(job, *blend, v1::Checkpoint::ORIGIN_BLEND, rows));
  saved.record().set_parent(live.old_side.record.id());
  saved.record().set_source(live.Name());
  saved.record().set_blend_weights_id(key.weights_id());
  return saved;
}

void AddCheckpoint(Catalog& catalog, const JobContext& job, NewCheckpoint& checkpoint, bool reuse) {
  v1::Checkpoint& record = checkpoint.record();
  if (!record.id().empty()) return;
  for (const v1::Checkpoint& kept :
       catalog.List<v1::Checkpoint>(job.model(), reuse ? INT_MAX : 0)) {
    if (kept.pruned() || kept.digest() != record.digest()) continue;
    // A saved blend must keep the id by which its releases know it.
    if (!record.blend_weights_id().empty() &&
        kept.blend_weights_id() != record.blend_weights_id() && kept.release().empty()) {
      continue;
    }
    record = kept;
    return;
  }
  record.set_train_dataset(
      AddDerivedDataset(catalog, job.model(), checkpoint.train, "train rows", job.caller()));
  record.set_dev_dataset(
      AddDerivedDataset(catalog, job.model(), checkpoint.dev, "dev rows", job.caller()));
  catalog.Add(record, job.caller());
  catalog.records().SetAttachments(KeyOf(record), checkpoint.stored.files);
}

absl::StatusOr<HeldBlobs> MeasureAlone(JobContext& job, NewCheckpoint& checkpoint,
                                       const Rows& dev) {
  if (dev.empty()) return HeldBlobs();
  const BlendKey key(checkpoint.stored);
  ASSIGN_OR_RETURN(const AnswerTable table,
                   AnswerRows(job.runtime().blends, key, {&key, 1}, dev, job.Stage("evaluating")));
  const absl::StatusOr<v1::Model> model = job.registry().Get<v1::Model>(job.model(), job.model());
  *checkpoint.record().mutable_dev() = CountFlips(table, 0, model.ok() ? model->min_score() : 0);
  WarnOfCollapse(table, checkpoint.record());
  return job.registry().blobs().Put({{std::string(kAnswersAttachment), Bytes(table.Serialize())}});
}

absl::Status SucceedWithCheckpoint(JobContext& job, NewCheckpoint checkpoint, const Rows& dev) {
  ASSIGN_OR_RETURN(const BlendPtr warm, job.runtime().blends.Borrow(BlendKey(checkpoint.stored)));
  ASSIGN_OR_RETURN(const HeldBlobs answers, MeasureAlone(job, checkpoint, dev));
  RETURN_IF_ERROR(job.Succeed([&](Catalog& catalog) {
    AddCheckpoint(catalog, job, checkpoint, /*reuse=*/false);
    if (!catalog.Find<v1::Model>(job.model(), job.model())) {
      AddFirstRelease(catalog, checkpoint.stored, answers.digests(), job.caller());
    }
    *job.job().mutable_checkpoint() = checkpoint.record();
    return absl::OkStatus();
  }));
  job.runtime().live.Refresh(job.model());
  return absl::OkStatus();
}

}  // namespace noflip
