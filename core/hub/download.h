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

// Downloads the config, tokenizer and safetensors weights of one commit of `repo`, which is "name"
// or "owner/name", with an optional "@revision". The name may be untrusted. Thread-safe.
//
// It uses cached files where it can, resumes partial downloads, and verifies checksums. When
// offline, or when the hub is unreachable, it returns the last cached commit of the revision.
//
// `check_config` sees config.json before any large file is fetched. `progress` counts bytes, with a
// total of 0 until the sizes are known, and is called about once a second or more. An error from
// either ends the call, and an error from `progress` is returned unchanged.
absl::StatusOr<HubModel> DownloadModel(const HubOptions& options, std::string_view repo,
                                       const ConfigCheck& check_config, const Progress& progress);

}  // namespace noflip
