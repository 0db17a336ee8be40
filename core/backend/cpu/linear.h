#pragma once

#include <optional>
#include <vector>

#include "core/backend/cpu/buffer_pool.h"
#include "core/backend/cpu/thread_team.h"
#include "core/backend/kernels.h"
#include "core/tensor/weight_reader.h"

// Matrix products, shared out over a team of threads.
namespace noflip {

// Reads each tensor of `layout` once. The weights of linear layers are packed for CpuLinear, in
// `precision`, and the others stay row-major fp32.
std::vector<DeviceTensor> PackWeights(const WeightReader& weights, const Layout& layout,
                                      DType precision, ThreadTeam& team, BufferPool& pool);

DeviceTensor CpuLinear(const DeviceTensor& x, const DeviceTensor& weight, const DeviceTensor& bias,
                       std::optional<Activation> activation, ThreadTeam& team, BufferPool& pool);

// a * b.
DeviceTensor CpuProduct(const DeviceTensor& a, const DeviceTensor& b, ThreadTeam& team,
                        BufferPool& pool);

DeviceTensor Transpose(const DeviceTensor& x, ThreadTeam& team, BufferPool& pool);

}  // namespace noflip
