#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/checkpoint/checkpoint.h"

// The tensors that have a row for each label, taken together.
namespace noflip {

// A row's label, and how many earlier rows have that label too.
using RowName = std::pair<std::string, int>;
std::vector<RowName> RowNames(const LoadedCheckpoint& checkpoint);

inline constexpr int64_t kNoRow = -1;

// `weights` with a head of these `rows` of its own, and zeros for kNoRow.
Weights PickHeadRows(const Config& config, Weights weights, std::span<const int64_t> rows);

// Maps each label to its new name. An empty name retires the label.
using Renames = std::map<std::string, std::string>;

// A retired label loses its rows, and a merged one keeps all of its own: first those that had its
// name already, and then the others by the name that they had.
CheckpointPtr Renamed(const LoadedCheckpoint& checkpoint, const Renames& renames);

}  // namespace noflip
