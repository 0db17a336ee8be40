#include "core/update/fisher.h"

#include "core/tensor/safetensors.h"
#include "core/train/fisher.h"
#include "core/train/random.h"

namespace noflip {
namespace {

// Each text takes a backward pass of its own, and a mean over more would hardly differ.
constexpr size_t kMaxTexts = 10'000;

absl::StatusOr<Bytes> Measure(JobContext& job, const CheckpointPtr& old, const Splits& rows) {
  std::vector<std::string_view> texts = TextsOf(rows.train);
  std::ranges::copy(TextsOf(rows.dev), std::back_inserter(texts));
  if (texts.size() > kMaxTexts) {
    std::ranges::shuffle(texts, RandomFor(0, RandomStream::kOrder));
    texts.resize(kMaxTexts);
  }
  const ProgressCallback progress = job.Stage("weighing");
  ASSIGN_OR_RETURN(const FisherInformation fisher,
                   MeasureFisher(old, texts, job.backend(),
                                 {.progress = progress.report,
                                  .check = [&] { return job.Check(); },
                                  .yield = progress.yield}));
  return WriteSafetensors(*fisher);
}

}  // namespace

absl::StatusOr<StagedFisher> StageFisher(JobContext& job, const StoredCheckpoint& old,
                                         const Splits& rows) {
  Blobs& blobs = job.registry().blobs();
  const std::string name(kImportanceAttachment);
  ASSIGN_OR_RETURN(const CheckpointPtr checkpoint, job.predictors().Load(old));
  const auto earlier = job.attachments().find(name);
  ASSIGN_OR_RETURN(const Bytes file, earlier == job.attachments().end()
                                         ? Measure(job, checkpoint, rows)
                                         : blobs.Get(earlier->second));
  StagedFisher written;
  ASSIGN_OR_RETURN(written.blob, blobs.Put({{name, file}}));
  PutUnder("", written.blob.digests(), job.attachments());
  RETURN_IF_ERROR(job.Save());
  ASSIGN_OR_RETURN(const Bytes mapped, blobs.Get(job.attachments().at(name)));
  ASSIGN_OR_RETURN(written.values, ReadFisher(mapped, *checkpoint));
  return written;
}

}  // namespace noflip
