#include "core/serving/blend_cache.h"

#include <algorithm>

#include "core/kernels/kernels.h"
#include "core/weights/blend.h"
#include "core/weights/folder.h"

namespace noflip {
namespace {

constexpr size_t kIdleNetworks = 2;  // The two sides of the update that was last previewed.
constexpr size_t kMostBlends = 256;
constexpr size_t kSharesOfDevice = 4;  // The others are for live blends, batches and training.

}  // namespace

BlendCache::BlendCache(Blobs& blobs, Device device, size_t budget_bytes, Observer& observer)
    : blobs_(blobs),
      device_(std::move(device)),
      observer_(observer),
      networks_(kIdleNetworks),
      blends_(std::min(budget_bytes,
                       device_.kernels().FreeBytes().value_or(SIZE_MAX) / kSharesOfDevice)) {}

absl::StatusOr<BlendPtr> BlendCache::Get(const BlendKey& key) {
  std::shared_ptr<const Prepared> prepared = blends_.Find(key.content_id());
  observer_.OnBlendLookup(prepared != nullptr);
  if (!prepared) {
    const std::lock_guard lock(one_build_);
    ASSIGN_OR_RETURN(prepared, Prepare(key));
  }
  const size_t cost = std::max(prepared->blend->bytes(), blends_.budget() / kMostBlends + 1);
  for (int evicted = blends_.Retain(key.content_id(), prepared, cost); evicted > 0; --evicted) {
    observer_.OnBlendEvicted();
  }
  return BlendPtr(prepared, prepared->blend.get());
}

absl::StatusOr<BlendPtr> BlendCache::Borrow(const BlendKey& key) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Prepared> prepared, Prepare(key));
  return BlendPtr(prepared, prepared->blend.get());
}

absl::StatusOr<NetworkPtr> BlendCache::GetNetwork(const BlendKey::Side& side) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Loaded> loaded, Load(side));
  return NetworkPtr(loaded, loaded->network.get());
}

absl::StatusOr<NetworkPtr> BlendCache::BlendAsNetwork(const BlendKey& key) {
  ASSIGN_OR_RETURN(const NetworkPtr old_network, GetNetwork(key.old_side()));
  ASSIGN_OR_RETURN(const NetworkPtr new_network, GetNetwork(key.new_side()));
  ASSIGN_OR_RETURN(const Importance importance, LoadImportance(key, *old_network));
  return BlendNetworks(old_network, new_network, key.alpha(), importance);
}

void BlendCache::ReleaseDeleted() {
  const auto gone = [this](const Loaded& loaded) {
    return std::ranges::any_of(loaded.files,
                               [this](const auto& file) { return !blobs_.Has(file.second); });
  };
  networks_.Release(gone);
  blends_.Release([&](const Prepared& prepared) {
    return gone(*prepared.old_side) || gone(*prepared.new_side) ||
           (!prepared.importance.empty() && !blobs_.Has(prepared.importance));
  });
}

absl::StatusOr<std::shared_ptr<const BlendCache::Loaded>> BlendCache::Load(
    const BlendKey::Side& side) {
  const auto read = [&]() -> absl::StatusOr<std::shared_ptr<const Loaded>> {
    ASSIGN_OR_RETURN(const Files files, blobs_.Get(side.files));
    ASSIGN_OR_RETURN(NetworkPtr network, ReadStoredFolder(files));
    return std::make_shared<const Loaded>(Loaded{std::move(network), side.files});
  };
  ASSIGN_OR_RETURN(std::shared_ptr<const Loaded> loaded, networks_.FindOrBuild(side.digest, read));
  networks_.Retain(side.digest, loaded, 1);
  return loaded;
}

absl::StatusOr<Importance> BlendCache::LoadImportance(const BlendKey& key,
                                                      const Network& old_network) {
  if (key.importance().empty()) return nullptr;
  return importances_.FindOrBuild(key.importance(), [&]() -> absl::StatusOr<Importance> {
    ASSIGN_OR_RETURN(const Bytes file, blobs_.Get(key.importance()));
    return ReadImportance(file, old_network);
  });
}

absl::StatusOr<std::shared_ptr<const BlendCache::Prepared>> BlendCache::Prepare(
    const BlendKey& key) {
  const auto build = [&]() -> absl::StatusOr<std::shared_ptr<const Prepared>> {
    Prepared prepared{.importance = key.importance()};
    ASSIGN_OR_RETURN(prepared.old_side, Load(key.old_side()));
    ASSIGN_OR_RETURN(prepared.new_side, Load(key.new_side()));
    ASSIGN_OR_RETURN(Importance importance, LoadImportance(key, *prepared.old_side->network));
    ASSIGN_OR_RETURN(prepared.blend,
                     Blend::Prepare(prepared.old_side->network, prepared.new_side->network,
                                    key.alpha(), device_, std::move(importance)));
    return std::make_shared<const Prepared>(std::move(prepared));
  };
  auto prepared = blends_.FindOrBuild(key.content_id(), build);
  if (!absl::IsResourceExhausted(prepared.status()) || blends_.Use().first == 0) return prepared;
  blends_.Release([](const Prepared&) { return true; });
  return blends_.FindOrBuild(key.content_id(), build);
}

}  // namespace noflip
