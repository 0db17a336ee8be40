#include "core/evaluate/lineage.h"

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "core/base/printable.h"
#include "core/evaluate/label_names.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

std::optional<Servable> FindBase(Registry& registry, const Servable& target) {
  if (!target.update || target.update->base_release().empty()) return std::nullopt;
  absl::StatusOr<Servable> base = registry.Read([&](Catalog& catalog) -> absl::StatusOr<Servable> {
    const std::string& id = target.update->base_release();
    RETURN_IF_ERROR(catalog.GetUnpruned<v1::Release>(target.model.name(), id).status());
    return Resolve(catalog, target.model.name(), {.release = id});
  });
  if (!base.ok()) return std::nullopt;
  return *std::move(base);
}

}  // namespace

Servable FindRowsOwner(Registry& registry, Servable target) {
  std::optional<v1::Checkpoint> renamed;
  while (target.alpha == Alpha::Old()) {
    std::optional<Servable> base = FindBase(registry, target);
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

absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Servable> targets,
                                       Warnings& warnings) {
  std::set<std::string> datasets;
  for (const Servable& target : targets) {
    for (std::optional<Servable> at = target; at; at = FindBase(registry, *at)) {
      datasets.insert(at->old_side.record.train_dataset());
      if (at->alpha != Alpha::Old()) datasets.insert(at->new_side.record.train_dataset());
    }
  }
  if (const v1::Checkpoint& own = targets[0].new_side.record;
      own.train_dataset().empty() && own.has_recipe()) {
    warnings.push_back(absl::StrCat("the train rows of ", own.id(),
                                    " were lost and deleted, so they count as unseen"));
  }
  Texts texts;
  for (const std::string& dataset : datasets) {
    const absl::StatusOr<Rows> rows = ReadDataset(registry, dataset);
    if (absl::IsDataLoss(rows.status()) && dataset != targets[0].new_side.record.train_dataset()) {
      warnings.push_back(absl::StrCat("the earlier train rows in ", dataset,
                                      " are lost, so a text that only they have counts as unseen"));
      continue;
    }
    RETURN_IF_ERROR(About("dataset " + dataset, rows.status()));
    texts.merge(TextSet(*rows));
  }
  return texts;
}

TextKey KeyByTokens(CheckpointPtr checkpoint) {
  return [checkpoint = std::move(checkpoint)](std::string_view text) {
    return absl::HashOf(checkpoint->Encode(text).ids);
  };
}

absl::StatusOr<TextKey> KeyByTokens(PredictorCache& predictors, const StoredCheckpoint& stored) {
  ASSIGN_OR_RETURN(CheckpointPtr checkpoint, predictors.Load(stored));
  return KeyByTokens(std::move(checkpoint));
}

absl::StatusOr<std::vector<bool>> FindTrainedRows(Registry& registry, PredictorCache& predictors,
                                                  std::span<const Servable> targets,
                                                  const Rows& rows, Warnings& warnings) {
  ASSIGN_OR_RETURN(const Texts trained, ReadTrainedTexts(registry, targets, warnings));
  std::vector<bool> found(rows.size());
  std::set<std::pair<std::string, int>> tokenizers;
  for (const Servable& target : targets) {
    ASSIGN_OR_RETURN(const CheckpointPtr checkpoint, predictors.Load(target.key().new_side()));
    if (!tokenizers.emplace(checkpoint->tokenizer().fingerprint(), checkpoint->max_tokens()).second)
      continue;
    const TextKey key = KeyByTokens(checkpoint);
    absl::flat_hash_set<uint64_t> keys;
    for (const std::string& text : trained) keys.insert(key(text));
    for (size_t i = 0; i < rows.size(); ++i)
      found[i] = found[i] || keys.contains(key(rows[i].text()));
  }
  return found;
}

absl::Status LeaveOutTrained(Registry& registry, PredictorCache& predictors,
                             std::span<const Servable> targets, Rows& rows, Warnings& warnings) {
  ASSIGN_OR_RETURN(const std::vector<bool> trained,
                   FindTrainedRows(registry, predictors, targets, rows, warnings));
  Rows unseen;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!trained[i]) unseen.push_back(std::move(rows[i]));
  }
  rows = std::move(unseen);
  const size_t count = trained.size() - rows.size();
  if (count > 0) warnings.push_back(DescribeLeftOut(count, trained.size()));
  return absl::OkStatus();
}

std::string DescribeLeftOut(size_t trained, size_t all) {
  return absl::StrCat("left out for being trained on: ", trained, " of ", Counted(all, "row"));
}

absl::StatusOr<Rows> ReadLiveDevRows(Registry& registry, const Servable& live, const Servable& next,
                                     const Rows& next_dev) {
  ASSIGN_OR_RETURN(Rows rows, ReadDataset(registry, FindRowsOwner(registry, live).dev_dataset()));
  const LabelNames names(next);
  const LabelNames live_names(live);
  absl::flat_hash_map<std::string_view, std::string_view> labels;
  for (const v1::Row& row : next_dev) {
    if (row.changed() || live_names.Knows(row.label())) labels[row.text()] = row.label();
  }
  for (v1::Row& row : rows) {
    const auto newer = labels.find(row.text());
    row.set_label(
        names.CurrentName(newer == labels.end() ? row.label() : std::string(newer->second)));
  }
  std::erase_if(rows, [](const v1::Row& row) { return row.label().empty(); });
  return rows;
}

}  // namespace noflip
