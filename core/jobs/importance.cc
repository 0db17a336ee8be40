#include "core/jobs/importance.h"

#include <algorithm>

#include "core/train/fisher.h"
#include "core/train/random.h"

namespace noflip {
namespace {

// Each text takes a backward pass of its own, and a mean over more would hardly differ.
constexpr size_t kMostTexts = 10'000;

absl::StatusOr<Bytes> Measure(JobContext& job, const NetworkPtr& old, const Splits& rows) {
  std::vector<std::string_view> texts = TextsOf(rows.train);
  std::ranges::copy(TextsOf(rows.dev), std::back_inserter(texts));
  if (texts.size() > kMostTexts) {
    std::ranges::shuffle(texts, RandomFor(0, Draw::kOrder));
    texts.resize(kMostTexts);
  }
  const Pace pace = job.Stage("weighing");
  ASSIGN_OR_RETURN(const Importance importance, MeasureFisher(old, texts, job.runtime().device,
                                                              {.progress = pace.progress,
                                                               .check = [&] { return job.Check(); },
                                                               .yield = pace.yield}));
  return WriteImportance(*importance);
}

}  // namespace

absl::Status CheckBlendKind(v1::BlendKind kind) {
  if (v1::BlendKind_IsValid(kind)) return absl::OkStatus();
  return absl::InvalidArgumentError("there is no such blend");
}

absl::StatusOr<WrittenImportance> SettleImportance(JobContext& job, const StoredCheckpoint& old,
                                                   const Splits& rows) {
  Blobs& blobs = job.registry().blobs();
  const std::string name(kImportanceAttachment);
  ASSIGN_OR_RETURN(const NetworkPtr network,
                   job.runtime().blends.GetNetwork(BlendKey(old).old_side()));
  const auto earlier = job.attachments().find(name);
  ASSIGN_OR_RETURN(const Bytes file, earlier == job.attachments().end()
                                         ? Measure(job, network, rows)
                                         : blobs.Get(earlier->second));
  WrittenImportance written;
  ASSIGN_OR_RETURN(written.blob, blobs.Put({{name, file}}));
  PutUnder("", written.blob.digests(), job.attachments());
  RETURN_IF_ERROR(job.Save());
  ASSIGN_OR_RETURN(const Bytes mapped, blobs.Get(job.attachments().at(name)));
  ASSIGN_OR_RETURN(written.values, ReadImportance(mapped, *network));
  return written;
}

}  // namespace noflip
