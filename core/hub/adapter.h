#pragma once

#include "absl/status/status.h"

namespace noflip {

// If a model's folder has this file, transformers applies the adapter that it describes, such as
// LoRA. Ignoring the file would give different answers, so such a model is refused.
inline constexpr const char* kAdapterConfigFile = "adapter_config.json";

inline absl::Status RefuseAdapter() {
  return absl::InvalidArgumentError(
      "adapter_config.json describes an adapter, such as LoRA, and adapters are not applied; merge "
      "it into the weights with PEFT's merge_and_unload(), and save the result to a new folder");
}

}  // namespace noflip
