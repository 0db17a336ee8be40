#pragma once

#include "core/kernels/cpu/buffer_pool.h"
#include "core/kernels/cpu/thread_team.h"
#include "core/kernels/kernels.h"

// Kernels::Attend and AttendBackward, one head of one text at a time.
namespace noflip {

Matrix CpuAttend(const AttentionInputs& x, const AttentionPlan& plan, ThreadTeam& team,
                 BufferPool& pool);

AttentionInputs CpuAttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                  const Matrix& dy, ThreadTeam& team, BufferPool& pool);

}  // namespace noflip
