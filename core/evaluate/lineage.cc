#include "core/evaluate/lineage.h"

#include <set>

#include "core/store/datasets.h"

namespace noflip {
namespace {

std::optional<Target> FindBase(Registry& registry, const Target& target) {
  if (!target.update || target.update->base_release().empty()) return std::nullopt;
  absl::StatusOr<Target> base = registry.Read([&](Catalog& catalog) -> absl::StatusOr<Target> {
    const std::string& id = target.update->base_release();
    RETURN_IF_ERROR(catalog.GetKept<v1::Release>(target.model.name(), id).status());
    return Resolve(catalog, target.model.name(), {.release = id});
  });
  if (!base.ok()) return std::nullopt;
  return *std::move(base);
}

}  // namespace

Target RowsOwner(Registry& registry, Target target) {
  std::optional<v1::Checkpoint> renamed;
  while (target.alpha == Alpha::Old()) {
    std::optional<Target> base = FindBase(registry, target);
    if (!base || base->train_dataset().empty()) break;
    if (!renamed && !target.update->renames().empty()) renamed = target.old_side.record;
    target = *std::move(base);
  }
  if (renamed) {
    target.release->set_train_dataset(renamed->train_dataset());
    target.release->set_dev_dataset(renamed->dev_dataset());
  }
  return target;
}

absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, const Target& target) {
  return ReadTrainedTexts(registry, std::span(&target, 1));
}

absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Target> targets) {
  std::set<std::string> datasets;
  for (const Target& target : targets) {
    for (std::optional<Target> at = target; at; at = FindBase(registry, *at)) {
      datasets.insert(at->old_side.record.train_dataset());
      if (at->alpha != Alpha::Old()) datasets.insert(at->new_side.record.train_dataset());
    }
  }
  Texts texts;
  for (const std::string& dataset : datasets) {
    ASSIGN_OR_RETURN(const Rows rows, ReadDataset(registry, dataset));
    texts.merge(TextSet(rows));
  }
  return texts;
}

absl::StatusOr<Rows> ReadStaleRows(Registry& registry, const Target& target) {
  Rows all;
  for (std::optional<Target> at = target; at && at->update; at = FindBase(registry, *at)) {
    if (at->alpha == Alpha::Old()) continue;
    ASSIGN_OR_RETURN(const Rows rows,
                     ReadDataset(registry, at->update->conflicts().stale_dataset()));
    all.insert(all.end(), rows.begin(), rows.end());
  }
  return all;
}

}  // namespace noflip
