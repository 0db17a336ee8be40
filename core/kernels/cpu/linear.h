#pragma once

#include <span>
#include <vector>

#include "core/kernels/cpu/buffer_pool.h"
#include "core/kernels/cpu/thread_team.h"
#include "core/kernels/kernels.h"

// Kernels::Prepare, Linear and LinearBackward, shared out over a team.
namespace noflip {

std::vector<Matrix> PackWeights(std::span<const WeightSource> sources, ThreadTeam& team,
                                BufferPool& pool);

Matrix CpuLinear(const Matrix& x, const Matrix& weight, const Matrix& bias, ThreadTeam& team,
                 BufferPool& pool);

AffineGradients CpuLinearBackward(const Matrix& x, const Matrix& weight, const Matrix& dy,
                                  ThreadTeam& team, BufferPool& pool);

// A vector with the sum of each column, taken from the first row to the last.
Matrix SumColumns(const Matrix& x, BufferPool& pool);

}  // namespace noflip
