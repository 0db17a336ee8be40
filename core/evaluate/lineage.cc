#include "core/evaluate/lineage.h"

#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "core/base/printable.h"
#include "core/evaluate/label_names.h"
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

absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Target> targets,
                                       std::vector<std::string>& warnings) {
  std::set<std::string> datasets;
  for (const Target& target : targets) {
    for (std::optional<Target> at = target; at; at = FindBase(registry, *at)) {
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

TextKey KeyByTokens(NetworkPtr network) {
  return [network = std::move(network)](std::string_view text) {
    return absl::HashOf(network->tokenizer().Encode(text, network->max_tokens()).ids);
  };
}

absl::StatusOr<TextKey> KeyByTokens(BlendCache& blends, const StoredCheckpoint& checkpoint) {
  ASSIGN_OR_RETURN(NetworkPtr network, blends.GetNetwork(BlendKey(checkpoint).new_side()));
  return KeyByTokens(std::move(network));
}

absl::StatusOr<std::vector<bool>> FindTrainedRows(Runtime& runtime, std::span<const Target> targets,
                                                  const Rows& rows,
                                                  std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const Texts trained, ReadTrainedTexts(runtime.registry, targets, warnings));
  std::vector<bool> found(rows.size());
  std::set<std::pair<std::string, int>> tokenizers;
  for (const Target& target : targets) {
    ASSIGN_OR_RETURN(const NetworkPtr network, runtime.blends.GetNetwork(target.key().new_side()));
    if (!tokenizers.emplace(network->tokenizer().fingerprint(), network->max_tokens()).second)
      continue;
    const TextKey key = KeyByTokens(network);
    absl::flat_hash_set<uint64_t> keys;
    for (const std::string& text : trained) keys.insert(key(text));
    for (size_t i = 0; i < rows.size(); ++i)
      found[i] = found[i] || keys.contains(key(rows[i].text()));
  }
  return found;
}

absl::StatusOr<int> LeaveOutTrained(Runtime& runtime, std::span<const Target> targets, Rows& rows,
                                    std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const std::vector<bool> trained,
                   FindTrainedRows(runtime, targets, rows, warnings));
  Rows unseen;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!trained[i]) unseen.push_back(std::move(rows[i]));
  }
  rows = std::move(unseen);
  const size_t count = trained.size() - rows.size();
  if (count > 0) warnings.push_back(SayLeftOut(count, trained.size()));
  return static_cast<int>(count);
}

std::string SayLeftOut(size_t trained, size_t all) {
  return absl::StrCat("left out for being trained on: ", trained, " of ", Counted(all, "row"));
}

absl::StatusOr<Rows> ReadLiveDevRows(Registry& registry, const Target& live, const Target& next,
                                     const Rows& next_dev) {
  ASSIGN_OR_RETURN(Rows rows, ReadDataset(registry, RowsOwner(registry, live).dev_dataset()));
  const LabelNames names(next);
  const LabelNames live_names(live);
  absl::flat_hash_map<std::string_view, std::string_view> labels;
  for (const v1::Row& row : next_dev) {
    if (row.changed() || live_names.Knows(row.label())) labels[row.text()] = row.label();
  }
  for (v1::Row& row : rows) {
    const auto newer = labels.find(row.text());
    row.set_label(names.Today(newer == labels.end() ? row.label() : std::string(newer->second)));
  }
  std::erase_if(rows, [](const v1::Row& row) { return row.label().empty(); });
  return rows;
}

}  // namespace noflip
