#pragma once

#include <string>

#include "core/serving/runtime.h"

namespace noflip {

// Each is refused while a kept release, another resource or an unfinished job needs the thing, and
// has given back its disk space when it returns. One whose file is lost is refused only for the
// live release and for jobs: what else used it loses those rows, or is pruned.

absl::Status DeleteCheckpoint(Runtime& runtime, const Call& call, const std::string& model,
                              const std::string& id);
absl::Status DeleteUpdate(Runtime& runtime, const Call& call, const std::string& model,
                          const std::string& id);
absl::Status DeletePin(Runtime& runtime, const Call& call, const std::string& model,
                       const std::string& id);
absl::Status DeleteDataset(Runtime& runtime, const Call& call, const std::string& id);

// Runs `body` unless `call` is a retry, logs that `what` was deleted, refreshes `model` unless that
// is empty, and gives back the disk space.
absl::Status DeleteOnce(Runtime& runtime, const Call& call, const std::string& model,
                        std::string_view what, absl::FunctionRef<absl::Status(Catalog&)> body);

}  // namespace noflip
