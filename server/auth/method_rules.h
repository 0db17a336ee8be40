#pragma once

#include <array>
#include <string_view>

#include "server/auth/access_file.h"
#include "server/auth/concurrency_limiter.h"

namespace noflip {

// Calls of one kind share a ConcurrencyLimiter.
enum class CallKind { kPredict, kControl, kWork, kUpload, kExport, kWatch, kReflection };

// The limits of each CallKind, in its order. Every admitted call occupies a thread.
inline constexpr auto kCallLimits = std::to_array<ConcurrencyLimiter::Limits>({
    // All of these may run, because the batcher queues them and makes its batches of many.
    {.name = "predict", .calls = 512, .running = 512, .receiving = 16},
    // These are quick, and must not wait behind other calls: a rollback is among them.
    {.name = "control", .calls = 64, .running = 64, .receiving = 4},
    // These run a model or go through whole datasets, so most wait, and leave cores to predictions.
    {.name = "work", .calls = 64, .running = 4, .receiving = 4},
    // An upload spends its time reading, so all of them may read at once.
    {.name = "upload", .calls = 16, .running = 16, .receiving = 16},
    // An export holds a model's files until its caller has read them.
    {.name = "export", .calls = 4, .running = 4, .receiving = 4},
    // A watcher costs only its thread, but keeps that for as long as its job runs.
    {.name = "watch", .calls = 128, .running = 128, .receiving = 4},
    {.name = "reflection", .calls = 16, .running = 16, .receiving = 16},
});

// Who may make a call, and which limits it shares with others.
struct MethodRule {
  std::string_view method;  // Such as "noflip.v1.ModelService/Retune".
  Role role;                // The lowest role that may make the call.
  CallKind kind;
  bool is_feedback = false;
};

// Returns null for a method that has no rule. Nobody may call such a method.
const MethodRule* FindMethodRule(std::string_view method);

}  // namespace noflip
