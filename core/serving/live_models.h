#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/worker.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/serving/live_model.h"

namespace noflip {

// What is live, as a copy of the registry that requests read without touching it. Thread-safe.
class LiveModels {
 public:
  LiveModels(Registry& registry, PredictorCache& predictors)
      : registry_(registry), predictors_(predictors) {}

  // Reads a model again, warms its blend, and swaps it in. Call it after each write that changes
  // the model, its pins or its pending update. A model that cannot be loaded gets a `problem`.
  void Refresh(const std::string& name);
  absl::Status RefreshAll();
  // These two refresh what other processes have changed. CatchUp does so for one model. Follow does
  // so for all, in the background so that a long download holds up no other model, and only one
  // thread may call it.
  void CatchUp(const std::string& name);
  absl::Status Follow();
  // For a process that only runs jobs: from now on it loads no model.
  void ServeNothing() { serves_ = false; }
  void RetryProblems();

  absl::StatusOr<std::shared_ptr<const LiveModel>> Get(std::string_view name);
  std::vector<std::shared_ptr<const LiveModel>> All() const;

  // A model with every output field.
  absl::StatusOr<v1::Model> Describe(std::string_view name);
  // Returns the model's missing or damaged files. On a cluster these are from the last check.
  std::vector<v1::Problem> Problems(const std::string& name);

 private:
  struct Attempt {
    std::string revision;
    std::chrono::steady_clock::time_point start;
    std::future<void> done;
  };

  std::shared_ptr<const LiveModel> Find(std::string_view name) const;
  absl::StatusOr<LiveModel> Load(const std::string& name);
  // Keeps loaded the checkpoints that a retune or a rollback would need, and on a cluster a
  // release. Then it looks for problems.
  void LoadStandby(const std::string& name);

  Registry& registry_;
  PredictorCache& predictors_;
  std::atomic<bool> serves_ = true;
  std::array<absl::Mutex, 64>
      one_refresh_;  // Each serialises the refreshes of the names that hash to it.
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const LiveModel>, std::less<>> models_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::vector<v1::Problem>> problems_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::vector<CheckpointPtr>> standby_;  // Only the worker uses it.
  Worker worker_{1000};
  std::map<std::string, Attempt> following_;  // Only the thread that calls Follow uses it.
};

}  // namespace noflip
