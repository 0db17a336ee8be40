#pragma once

#include <string>
#include <string_view>

#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"
#include "noflip/v1/model_service.pb.h"

// An update as a folder: update.json, old/ and new/ as Hugging Face folders, rows/ID.jsonl for
// each dataset that the three records name, and for a Fisher blend, old's fisher.
namespace noflip {

inline constexpr int kBundleFormat = 1;
inline constexpr std::string_view kBundledFisher = "importance.safetensors";

absl::StatusOr<Files> ExportUpdate(Registry& registry, const v1::ExportUpdateRequest& request);

// Reads update.json, and checks `digests`, those of the folder's files, against it.
absl::StatusOr<store::v1::Bundle> ReadBundle(const Files& files, const Attachments& digests);

// An empty id gives no rows.
absl::StatusOr<Rows> ReadBundledRows(const Files& files, const std::string& dataset);

}  // namespace noflip
