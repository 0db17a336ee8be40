#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/kernels/cpu/buffer_pool.h"
#include "core/kernels/cpu/thread_team.h"
#include "core/kernels/kernels.h"

// Kernels::Prepare, Linear and the products of its backward pass, shared out over a team.
namespace noflip {

std::vector<Matrix> PackWeights(std::span<const WeightSource> sources, Matrix::Layout layout,
                                ThreadTeam& team, BufferPool& pool);

Matrix CpuLinear(const Matrix& x, const Matrix& weight, const Matrix& bias,
                 std::optional<Activation> activation, ThreadTeam& team, BufferPool& pool);

// a * b.
Matrix CpuProduct(const Matrix& a, const Matrix& b, ThreadTeam& team, BufferPool& pool);

Matrix Transpose(const Matrix& x, ThreadTeam& team, BufferPool& pool);

}  // namespace noflip
