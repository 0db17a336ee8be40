#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/serving/blend_key.h"
#include "core/store/catalog.h"

namespace noflip {

// The weights that a call names, with the resources that they were found through.
struct Target {
  v1::Model model;
  std::optional<v1::Release> release;
  std::optional<v1::Update> update;  // Unset for a checkpoint alone, which is then both sides.
  StoredCheckpoint old_side;
  StoredCheckpoint new_side;
  Alpha alpha = Alpha::New();
  std::string importance;  // As in BlendKey.

  BlendKey key() const { return KeyAt(alpha); }
  BlendKey KeyAt(Alpha other) const { return {old_side, new_side, other, importance}; }
  // "u2 at alpha 0.4", or "v1".
  std::string Name() const;
  // Those of either side.
  std::vector<std::string> Labels() const;
  bool parses() const { return new_side.record.task() == v1::TASK_PARSE; }
  // Those that led to its labels, oldest first.
  std::vector<v1::Rename> AllRenames() const;
  // Whether its old side is what `live` serves, but for its own renames.
  bool StartsFrom(const Target& live) const;
  // The rows that an update from here starts with.
  const std::string& train_dataset() const;
  const std::string& dev_dataset() const;
  // What must be kept for it to be served and trained from.
  std::vector<Key> Needs() const;
};

// A request's `which` and `alpha`. At most one of the ids is set.
struct Which {
  std::string update;
  std::string checkpoint;
  std::string release;
  std::optional<double> alpha;

  template <typename Request>
  static Which Of(const Request& request) {
    return {request.update(), request.checkpoint(), request.release(),
            request.has_alpha() ? std::optional(request.alpha()) : std::nullopt};
  }
  bool names_nothing() const { return update.empty() && checkpoint.empty() && release.empty(); }
};

// What a Which that names nothing stands for.
enum class Otherwise { kLive, kPendingUpdate };

absl::StatusOr<Target> Resolve(Catalog& catalog, std::string_view model, const Which& which,
                               Otherwise otherwise = Otherwise::kLive);

// As Resolve with kPendingUpdate, and refuses a checkpoint alone.
absl::StatusOr<Target> ResolveUpdate(Catalog& catalog, std::string_view model,
                                     const std::string& update);

absl::StatusOr<StoredCheckpoint> GetStored(Catalog& catalog, std::string_view model,
                                           std::string_view id);

// Whether `target` is an update that is not live, and whose old side is not live either.
bool IsStale(const Target& target, const Target& live);

// What `target` has its flips counted against: an update's old side; for a checkpoint, what is
// live; for a checkpoint's release, the release before it, or before the one that a rollback
// restores. Unset if that is not kept.
std::optional<Target> FindOld(Catalog& catalog, const Target& target);

}  // namespace noflip
