#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/train/train.h"

namespace noflip {

// The labels of the one head, or of two heads, as AuxiliaryInputs::second_head says.
std::vector<LabelMap> HeadsOf(std::span<const std::string> labels, size_t second_head = 0);

// Refuses no examples at all, an answer that its head cannot give, and a negative weight.
absl::StatusOr<std::vector<EncodedExample>> EncodeExamples(const LoadedCheckpoint& checkpoint,
                                                           std::span<const LabelMap> heads,
                                                           std::span<const Example> examples);

// Examples that have no targets yet.
std::vector<EncodedExample> EncodeTexts(const LoadedCheckpoint& checkpoint,
                                        std::span<const std::string_view> texts);

}  // namespace noflip
