#pragma once

#include <memory>

#include "core/backend/cpu/buffer_pool.h"
#include "core/backend/cpu/thread_team.h"
#include "core/backend/kernels.h"

namespace noflip {

// The tuned operations. They refer to both arguments.
std::unique_ptr<const Kernels> MakeCpuKernels(ThreadTeam& team, BufferPool& pool);

}  // namespace noflip
