#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/base/progress.h"
#include "core/hub/hub_options.h"
#include "core/hub/model_files.h"

namespace noflip {

struct HubModel {
  Files files;  // Mapped, and valid even after the cache evicts them.
  std::string commit;
};

// The config, tokenizer and safetensors weights of one commit of `repo`: "name" or "owner/name",
// either with "@revision" after it. A client may choose that name. Thread-safe.
//
// Takes what it can from the caches, resumes what an earlier call left, and verifies the rest. When
// offline, or when the hub cannot be reached, it gives the cached commit last known for the
// revision.
//
// `check_config` sees config.json before any large file is fetched. `progress` counts bytes, with a
// total of 0 until the sizes are known, and is called about once a second or more. An error from
// either ends the call; that from `progress` is returned unchanged.
absl::StatusOr<HubModel> DownloadModel(const HubOptions& options, std::string_view repo,
                                       const ConfigCheck& check_config, const Progress& progress);

}  // namespace noflip
