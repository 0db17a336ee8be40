#include "core/release/dev_figures.h"

#include <array>
#include <chrono>
#include <future>
#include <memory>

#include "core/base/wording.h"
#include "core/evaluate/curve.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/flips/count.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

absl::StatusOr<AnswerTable> AnswersOfCheckpointRelease(Runtime& runtime, const Target& live) {
  ASSIGN_OR_RETURN(const Target old,
                   runtime.registry.Read([&](Catalog& catalog) -> absl::StatusOr<Target> {
                     return FindOld(catalog, live).value_or(live);
                   }));
  ASSIGN_OR_RETURN(Rows rows, ReadDataset(runtime.registry, live.dev_dataset()));
  std::vector<std::string> said_already;
  RETURN_IF_ERROR(LeaveOutTrained(runtime, std::array{live, old}, rows, said_already).status());
  return AnswerAgainst(runtime, live, old.key(), rows);
}

}  // namespace

absl::StatusOr<AnswerTable> AnswerAgainst(Runtime& runtime, const Target& target,
                                          const BlendKey& old, const Rows& rows) {
  const BlendKey key = target.key();
  ASSIGN_OR_RETURN(AnswerTable table, AnswerRows(runtime.blends, old, {&key, 1}, rows,
                                                 {.yield = [&] { runtime.batcher.Yield(); }}));
  const LabelNames names(target);
  table.RenameOld([&](const std::string& answer) { return names.Today(answer); });
  return table;
}

void SetDevFigures(const AnswerTable& dev, const Target& served, v1::Release& release) {
  const v1::Model& model = served.model;
  const v1::Point& point = *release.mutable_dev() =
      CountFlips(dev, *dev.Find(served.alpha), model.min_score());
  if (!model.has_max_nfr() || point.negative_flip_rate() <= model.max_nfr()) return;
  const std::string warning =
      absl::StrCat("its negative flip rate on dev, ", Percent(point.negative_flip_rate()),
                   ", is above the model's budget of ", Percent(model.max_nfr()));
  if (std::ranges::count(release.warnings(), warning) == 0) release.add_warnings(warning);
}

absl::Status MeasureLiveRelease(Runtime& runtime, const std::string& model) {
  ASSIGN_OR_RETURN(const Target live, runtime.Resolve(model, {}));
  if (live.dev_dataset().empty() || (!live.update && !live.release->has_dev()))
    return absl::OkStatus();
  const absl::StatusOr<AnswerTable> stored = ReadAnswers(runtime.registry, KeyOf(*live.release));
  if (absl::IsUnavailable(stored.status()) || (stored.ok() && stored->Find(live.alpha)))
    return stored.status();

  ASSIGN_OR_RETURN(const AnswerTable dev, live.update ? DevAnswersAt(runtime, live)
                                                      : AnswersOfCheckpointRelease(runtime, live));
  const absl::StatusOr<HeldBlobs> answers =
      runtime.registry.blobs().Put({{std::string(kAnswersAttachment), Bytes(dev.Serialize())}});
  RETURN_IF_ERROR(runtime.registry.Write([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(v1::Release release, catalog.GetKept<v1::Release>(model, live.release->id()));
    SetDevFigures(dev, live, release);
    catalog.Put(release);
    if (answers.ok()) catalog.records().SetAttachments(KeyOf(release), answers->digests());
    return absl::OkStatus();
  }));
  runtime.live.Refresh(model);
  return answers.status();
}

absl::Status MeasureLiveReleaseSoon(Runtime& runtime, const std::string& model) {
  const auto done = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> result = done->get_future();
  const bool posted = runtime.measurer.Post([&runtime, model, done] {
    done->set_value(CatchExceptions([&] { return MeasureLiveRelease(runtime, model); }));
  });
  if (posted && result.wait_for(std::chrono::seconds(1)) == std::future_status::ready) {
    return result.get();
  }
  return absl::DeadlineExceededError(
      "they are being measured, and the model's status will show them");
}

}  // namespace noflip
