#pragma once

#include <string>

#include "core/serving/runtime.h"

// Each is refused while a kept release, another resource or an unfinished job needs the thing, and
// has given back its disk space when it returns.
namespace noflip {

absl::Status DeleteModel(Runtime& runtime, const Call& call, const std::string& name,
                         std::string_view etag);
absl::Status DeleteCheckpoint(Runtime& runtime, const Call& call, const std::string& model,
                              const std::string& id);
absl::Status DeleteUpdate(Runtime& runtime, const Call& call, const std::string& model,
                          const std::string& id);
absl::Status DeletePin(Runtime& runtime, const Call& call, const std::string& model,
                       const std::string& id);
absl::Status DeleteDataset(Runtime& runtime, const Call& call, const std::string& id);

}  // namespace noflip
