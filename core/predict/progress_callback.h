#pragma once

#include "core/backend/backend.h"
#include "core/base/progress.h"

namespace noflip {

// How long work reports its progress, and gives way to requests. The default does neither.
struct ProgressCallback {
  Progress report = IgnoreProgress;
  Yield yield;

  // The callback for step `index` of the work's `count` equal steps.
  ProgressCallback Step(int64_t index, int64_t count) const {
    return {[index, count, whole = report](int64_t done, int64_t total) {
              return whole(index * total + done, count * total);
            },
            yield};
  }
};

}  // namespace noflip
