#include "core/weights/importance.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/weights/safetensors.h"

namespace noflip {

Bytes WriteImportance(const Weights& importance) { return WriteSafetensors(importance); }

absl::StatusOr<Importance> ReadImportance(const Bytes& file, const Network& network) {
  ASSIGN_OR_RETURN(const StoredTensors stored, ParseSafetensors(file));
  Weights importance;
  for (const auto& [name, weight] : network.weights()) {
    const auto found = stored.find(name);
    if (found == stored.end() || found->second.shape != weight.shape()) {
      return absl::InvalidArgumentError(absl::StrCat(name, " is missing, or has another shape"));
    }
    ASSIGN_OR_RETURN(Tensor tensor, found->second.Load());
    importance.emplace(name, std::move(tensor));
  }
  return std::make_shared<const Weights>(std::move(importance));
}

absl::Status CheckImportance(const Weights& importance) {
  for (const auto& [name, tensor] : importance) {
    if (AllFinite(tensor.values()) && std::ranges::min(tensor.values()) >= 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(name, " has a negative or infinite importance"));
  }
  return absl::OkStatus();
}

}  // namespace noflip
