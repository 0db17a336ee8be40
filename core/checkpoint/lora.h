#pragma once

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// Takes the files of a LoRA adapter together with those of its base, and returns the folder that
// PEFT's merge_and_unload() would save. Refuses a kind of adapter that merges in another way.
absl::StatusOr<Files> MergeAdapter(const Files& files);

}  // namespace noflip
