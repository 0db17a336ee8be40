#pragma once

#include <string>
#include <string_view>

#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"
#include "noflip/v1/model_service.pb.h"

// An update as a folder: update.json; old/, new/ and any earlier/N/ as Hugging Face folders;
// rows/ID.jsonl for each dataset that the update and its two sides name; and for a Fisher blend,
// old's Fisher information.
namespace noflip {

// Only an update with a guard or with earlier models is written in format 2, which added those.
inline constexpr int kBundleFormat = 2;
inline constexpr std::string_view kBundledFisher = "importance.safetensors";

inline std::string EarlierFolder(size_t index) { return absl::StrCat("earlier/", index + 1, "/"); }

absl::StatusOr<Files> ExportUpdate(Registry& registry, const v1::ExportUpdateRequest& request);

// Reads update.json, and checks `digests`, those of the folder's files, against it.
absl::StatusOr<store::v1::Bundle> ReadBundle(const Files& files, const Attachments& digests);

// An empty id gives no rows.
absl::StatusOr<Rows> ReadBundledRows(const Files& files, const std::string& dataset);

}  // namespace noflip
