#pragma once

#include <memory>
#include <mutex>

#include "core/base/observer.h"
#include "core/model/blend.h"
#include "core/serving/blend_key.h"
#include "core/serving/shared_cache.h"
#include "core/store/blobs.h"

namespace noflip {

using BlendPtr = std::shared_ptr<const Blend>;

// Prepares blends from stored checkpoints, and keeps recently used ones up to a byte budget. A
// blend stays valid, and is found here, for as long as anybody holds it: so nothing can evict a
// live one. On a GPU the budget is at most a quarter of its free memory. When there is no room for
// a new blend, the kept ones make way. Thread-safe.
class BlendCache {
 public:
  BlendCache(Blobs& blobs, Device device, size_t budget_bytes, Observer& observer);

  // For requests. Misses are built one at a time, which bounds memory.
  absl::StatusOr<BlendPtr> Get(const BlendKey& key);
  // For a release or one pass over rows: it waits for no other build, and evicts nothing.
  absl::StatusOr<BlendPtr> Borrow(const BlendKey& key);

  absl::StatusOr<NetworkPtr> GetNetwork(const BlendKey::Side& side);
  // Every weight of a blend, for saving or export.
  absl::StatusOr<NetworkPtr> BlendAsNetwork(const BlendKey& key);

  // Lets go of what was read from blobs that are gone.
  void ReleaseDeleted();

  size_t budget_bytes() const { return blends_.budget(); }
  // The number of kept blends, and their bytes.
  std::pair<size_t, size_t> Use() const { return blends_.Use(); }

 private:
  struct Loaded {
    NetworkPtr network;
    Attachments files;
  };
  struct Prepared {
    BlendPtr blend;
    std::shared_ptr<const Loaded> old_side;
    std::shared_ptr<const Loaded> new_side;
    std::string importance;
  };

  absl::StatusOr<std::shared_ptr<const Loaded>> Load(const BlendKey::Side& side);
  absl::StatusOr<Importance> LoadImportance(const BlendKey& key, const Network& old_network);
  absl::StatusOr<std::shared_ptr<const Prepared>> Prepare(const BlendKey& key);

  Blobs& blobs_;
  const Device device_;
  Observer& observer_;
  SharedCache<Loaded> networks_;
  SharedCache<Weights> importances_{0};  // Only while a blend holds them.
  SharedCache<Prepared> blends_;
  std::mutex one_build_;
};

}  // namespace noflip
