#pragma once

#include "core/backend/torch/torch_kernels.h"

// Kernels::Attend and AttendBackward over padded texts, one block of queries at a time.
namespace noflip {

DeviceTensor TorchAttend(const AttentionInputs& x, const AttentionPlan& plan, at::Device device);

AttentionInputs TorchAttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                    const DeviceTensor& dy, at::Device device);

}  // namespace noflip
