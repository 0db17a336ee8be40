#pragma once

#include "core/base/worker.h"
#include "core/flips/answer_table.h"
#include "core/serving/batcher.h"
#include "core/serving/blend_cache.h"
#include "core/serving/live_models.h"
#include "core/store/registry.h"

namespace noflip {

// The long-lived parts that every call works with. Each is thread-safe.
struct Runtime {
  Runtime(Registry& store, const Device& compute, size_t cache_bytes, Observer& counts)
      : registry(store),
        device(compute),
        observer(counts),
        blends(store.blobs(), compute, cache_bytes, counts),
        batcher(counts),
        live(store, blends) {}

  absl::StatusOr<Target> Resolve(std::string_view model, const Which& which,
                                 Otherwise otherwise = Otherwise::kLive) const {
    return registry.Read(
        [&](Catalog& catalog) { return noflip::Resolve(catalog, model, which, otherwise); });
  }

  // Applies retention, and gives back the disk space of what is no longer needed.
  void Reclaim() {
    registry.Collect();
    blends.ReleaseDeleted();
  }

  Registry& registry;
  const Device device;
  Observer& observer;
  BlendCache blends;
  Batcher batcher;
  LiveModels live;
  SharedCache<AnswerTable> paged_answers{1};  // By digest: those that were last listed.
  Worker measurer{256};  // Of releases that went live without figures. Last, so that it ends first.
};

}  // namespace noflip
