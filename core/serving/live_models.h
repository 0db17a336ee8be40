#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/worker.h"
#include "core/serving/blend_cache.h"
#include "core/serving/target.h"
#include "core/store/registry.h"

namespace noflip {

// One model as it is served. A request holds one of these from start to end.
struct LiveModel {
  v1::Model model;  // With its output fields, but for the counts of collected rows.
  absl::StatusOr<BlendPtr> blend;
  Target target;
  absl::flat_hash_map<std::string, std::string> overrides;  // Labels by text.
  std::optional<BlendKey> old;
  std::optional<BlendKey> candidate;  // The pending update, at its proposed alpha.
};

// What is live, as a copy of the registry that requests read without touching it. Thread-safe.
class LiveModels {
 public:
  LiveModels(Registry& registry, BlendCache& blends) : registry_(registry), blends_(blends) {}

  // Reads a model again, warms its blend, and swaps it in. Call it after each write that changes
  // the model, its pins or its pending update. A model that cannot be loaded gets a `problem`.
  void Refresh(const std::string& name);
  absl::Status RefreshAll();
  void RetryProblems();

  absl::StatusOr<std::shared_ptr<const LiveModel>> Get(std::string_view name) const;
  std::vector<std::shared_ptr<const LiveModel>> All() const;

  // A model with every output field.
  absl::StatusOr<v1::Model> Describe(std::string_view name) const;

 private:
  absl::StatusOr<LiveModel> Load(const std::string& name);
  // Keeps loaded the checkpoints that a retune or a rollback would need.
  void LoadStandby(const std::string& name);

  Registry& registry_;
  BlendCache& blends_;
  std::mutex one_refresh_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const LiveModel>, std::less<>> models_;
  std::map<std::string, std::vector<NetworkPtr>> standby_;  // The worker's own.
  Worker worker_{1000};
};

}  // namespace noflip
