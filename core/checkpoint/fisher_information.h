#pragma once

#include <memory>

#include "core/checkpoint/checkpoint.h"

namespace noflip {

// How much each weight of a classifier matters to it: tensors of the same names and shapes, with
// values of 0 or more. Null stands for 1 everywhere.
using FisherInformation = std::shared_ptr<const Weights>;

// Reads a safetensors file that has the tensors under their own names, and refuses one that does
// not fit `checkpoint`. The result keeps `file` alive. The values are not scanned.
absl::StatusOr<FisherInformation> ReadFisher(const Bytes& file, const LoadedCheckpoint& checkpoint);

// Refuses a value that is negative or not finite.
absl::Status CheckFisher(const Weights& fisher);

}  // namespace noflip
