#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/checkpoint/checkpoint.h"
#include "core/tensor/safetensors.h"

// A SetFit model is a sentence encoder with a linear head in a file of its own. No stock classifier
// can compute that head, so such a checkpoint is stored and exported in the same form.
namespace noflip {

struct SetFitHead {
  Pooling pooling = Pooling::kStockHead;
  StoredTensors tensors;            // Under the names that the family's classifier has for them.
  std::vector<std::string> labels;  // Empty if the folder names none.
  std::optional<int> max_length;    // It replaces the tokenizer's own.
};

bool IsSetFitFolder(const Files& files);

// Refuses a head that is still a pickle, with the lines of Python that convert it.
absl::StatusOr<SetFitHead> ReadSetFitHead(const Files& files, const Config& config);

// The files that a folder needs besides those of the bare encoder.
Files WriteSetFitHead(const LoadedCheckpoint& checkpoint);

}  // namespace noflip
