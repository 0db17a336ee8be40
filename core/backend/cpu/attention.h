#pragma once

#include "core/backend/cpu/buffer_pool.h"
#include "core/backend/cpu/thread_team.h"
#include "core/backend/kernels.h"

// Kernels::Attend and AttendBackward, one head of one text at a time.
namespace noflip {

DeviceTensor CpuAttend(const AttentionInputs& x, const AttentionPlan& plan, ThreadTeam& team,
                       BufferPool& pool);

AttentionInputs CpuAttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                  const DeviceTensor& dy, ThreadTeam& team, BufferPool& pool);

}  // namespace noflip
