#include <chrono>
#include <future>

#include "core/base/wording.h"
#include "core/release/effects.h"
#include "core/release/publisher.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

absl::StatusOr<AnswerTable> AnswersOfCheckpointRelease(Registry& registry,
                                                       const DevEvaluator& evaluator,
                                                       const Servable& live) {
  ASSIGN_OR_RETURN(const Servable old,
                   registry.Read([&](Catalog& catalog) -> absl::StatusOr<Servable> {
                     return FindOld(catalog, live).value_or(live);
                   }));
  ASSIGN_OR_RETURN(Rows rows, ReadDataset(registry, live.dev_dataset()));
  Warnings said_already;
  return evaluator.AnswersToUnseen(live, old, old.key(), std::move(rows), said_already);
}

}  // namespace

absl::Status Publisher::MeasureLiveRelease(const std::string& model) {
  ASSIGN_OR_RETURN(const Servable live, Resolve(registry_, model, {}));
  if (live.dev_dataset().empty() || (!live.update && !live.release->has_dev()))
    return absl::OkStatus();
  const absl::StatusOr<AnswerTable> stored = ReadAnswers(registry_, KeyOf(*live.release));
  if (absl::IsUnavailable(stored.status()) || (stored.ok() && stored->Find(live.alpha)))
    return stored.status();

  ASSIGN_OR_RETURN(const AnswerTable dev,
                   live.update ? evaluator_.AnswersOfUpdate(live)
                               : AnswersOfCheckpointRelease(registry_, evaluator_, live));
  const absl::StatusOr<HeldBlobs> answers =
      registry_.blobs().Put({{std::string(kAnswersAttachment), Bytes(dev.Serialize())}});
  RETURN_IF_ERROR(registry_.Write([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(v1::Release release,
                     catalog.GetUnpruned<v1::Release>(model, live.release->id()));
    SetDevFigures(dev, live, release);
    catalog.Put(release);
    if (answers.ok()) catalog.records().SetAttachments(KeyOf(release), answers->digests());
    return absl::OkStatus();
  }));
  on_change_(model);
  return answers.status();
}

absl::Status Publisher::MeasureLiveReleaseSoon(const std::string& model) {
  const auto done = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> result = done->get_future();
  const bool posted = measurer_.Post([this, model, done] {
    done->set_value(CatchExceptions([&] { return MeasureLiveRelease(model); }));
  });
  if (posted && result.wait_for(std::chrono::seconds(1)) == std::future_status::ready) {
    return result.get();
  }
  return absl::DeadlineExceededError(
      "they are being measured, and the model's status will show them");
}

}  // namespace noflip
