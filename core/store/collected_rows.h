#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"

// The feedback and the request texts that a model keeps. `kind` is kFeedbackKind or kTrafficKind.

namespace noflip {

inline constexpr int kMaxFeedbackRows = 100'000;
inline constexpr int64_t kMaxFeedbackBytes = 64 << 20;

// A text is there once, as it came last, and the oldest go past the bounds. Each row is stored with
// the time, and with the rest of `origin`.
void KeepFeedback(Catalog& catalog, std::string_view model, std::span<const v1::Row> rows,
                  const store::v1::CollectedRow& origin);
void KeepRequestTexts(Catalog& catalog, const v1::Model& model, std::span<const v1::Row> rows);

// These two go through the rows a page at a time, so that other calls get at the registry between.

// Oldest first.
absl::StatusOr<Rows> ReadCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model);
// Returns how many it erased.
absl::StatusOr<int> EraseCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model,
                                       absl::FunctionRef<bool(const store::v1::CollectedRow&)> due);

}  // namespace noflip
