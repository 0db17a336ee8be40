#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"

// Stores the feedback and the request texts that a model collects. `kind` is kFeedbackKind or
// kTrafficKind.

namespace noflip {

inline constexpr int kMaxFeedbackRows = 100'000;
inline constexpr int64_t kMaxFeedbackBytes = 64 << 20;

// Each text is stored once, with its latest row, and the oldest rows are deleted once a limit is
// passed. A row is stored with the current time and the other fields of `origin`.
void KeepFeedback(Catalog& catalog, std::string_view model, std::span<const v1::Row> rows,
                  const store::v1::CollectedRow& origin);
void KeepRequestTexts(Catalog& catalog, const v1::Model& model, std::span<const v1::Row> rows);

struct KeptText {
  std::string text;
  int requests = 1;  // How often it came.
};

// The rest use one transaction for each page of rows, so that other calls are not blocked.

// Returns the rows, oldest first.
absl::StatusOr<Rows> ReadCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model);
// Returns the latest `most`, newest first.
absl::StatusOr<std::vector<KeptText>> ReadKeptTexts(Registry& registry, std::string_view model,
                                                    int most);
// Erases the rows for which `due` returns true, and returns their number.
absl::StatusOr<int> EraseCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model,
                                       absl::FunctionRef<bool(const store::v1::CollectedRow&)> due);

}  // namespace noflip
