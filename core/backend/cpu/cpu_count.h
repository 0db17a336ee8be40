#pragma once

#include <filesystem>
#include <optional>

namespace noflip {

// The tightest CPU quota, rounded up, of the process's cgroup (v1 or v2) and those above it.
// Reads proc/self/cgroup and sys/fs/cgroup under `root`.
std::optional<int> CgroupCpuQuota(const std::filesystem::path& root);

// How many CPUs the affinity mask and the cgroup's quota allow. At least 1.
int CountAllowedCpus();

}  // namespace noflip
