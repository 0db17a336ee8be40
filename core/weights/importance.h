#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/weights/network.h"

namespace noflip {

// How much each weight of a classifier matters to it: tensors of the same names and shapes, with
// values of 0 or more. Null stands for 1 everywhere.
using Importance = std::shared_ptr<const Weights>;

// A safetensors file, under the names of layout.h.
Bytes WriteImportance(const Weights& importance);

// Keeps `file` alive, and does not scan its values. Refuses one that does not fit `network`.
absl::StatusOr<Importance> ReadImportance(const Bytes& file, const Network& network);

// Refuses a value that is negative or not finite.
absl::Status CheckImportance(const Weights& importance);

}  // namespace noflip
