#pragma once

#include <span>

#include "core/backend/tape.h"

// Operations that come once in a pass, and so are computed on the host for every backend.
namespace noflip {

// The `turns` of Kernels::Rotate for tokens at these positions.
DeviceTensor RotaryTurns(const Kernels& kernels, std::span<const int64_t> positions,
                         int64_t head_width, double theta);

// Column c * count + i of a token's row is column c of the token at i - count / 2 places from it,
// or 0 beyond its text. That is the order of the weights of PyTorch's Conv1d.
Variable Neighbours(Tape& tape, const Variable& x, const std::vector<int64_t>& starts,
                    int64_t count);

// Divides each row by its length.
Variable UnitLength(Tape& tape, const Variable& x);

}  // namespace noflip
