#pragma once

#include <span>
#include <string_view>

#include "core/base/worker.h"
#include "core/serving/runtime.h"

namespace noflip {

// Runs a share of live texts on old and on the pending update, and counts where they disagree with
// the live answer. It gives way to requests, and drops what it cannot keep up with. Thread-safe.
class Shadow {
 public:
  explicit Shadow(Runtime& runtime) : runtime_(runtime) {}

  // Returns at once.
  void Sample(const LiveModel& live, std::span<const std::string_view> texts,
              std::span<const Answer> answers);

 private:
  struct Task;

  void Compare(const Task& task, std::string_view against, const BlendKey& key);

  Runtime& runtime_;
  Worker worker_{256};
};

}  // namespace noflip
