#include "core/checkpoint/fisher_information.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/tensor/safetensors.h"

namespace noflip {

absl::StatusOr<FisherInformation> ReadFisher(const Bytes& file,
                                             const LoadedCheckpoint& checkpoint) {
  ASSIGN_OR_RETURN(const StoredTensors stored, ParseSafetensors(file));
  Weights fisher;
  for (const auto& [name, weight] : checkpoint.weights()) {
    const auto found = stored.find(name);
    if (found == stored.end() || found->second.shape != weight.shape()) {
      return absl::InvalidArgumentError(absl::StrCat(name, " is missing, or has another shape"));
    }
    ASSIGN_OR_RETURN(Tensor tensor, found->second.Load());
    fisher.emplace(name, std::move(tensor));
  }
  return std::make_shared<const Weights>(std::move(fisher));
}

absl::Status CheckFisher(const Weights& fisher) {
  for (const auto& [name, tensor] : fisher) {
    if (AllFinite(tensor.values()) && std::ranges::min(tensor.values()) >= 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(name, " has a negative or infinite importance"));
  }
  return absl::OkStatus();
}

}  // namespace noflip
