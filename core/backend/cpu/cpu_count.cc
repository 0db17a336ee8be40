#include "core/backend/cpu/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <thread>

#include "absl/strings/str_split.h"

namespace noflip {
namespace {

std::optional<int> QuotaOf(const std::filesystem::path& group) {
  int64_t quota = 0;  // "max" fails to parse, and version 1 writes -1: both mean no limit.
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> CgroupCpuQuota(const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / fields[1];
    // A container may have its own group mounted at the top, whatever path it is told.
    for (auto path = std::filesystem::path(fields[2]).relative_path();; path = path.parent_path()) {
      const std::optional<int> quota = QuotaOf(mount / path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (path.empty()) break;
    }
  }
  return tightest;
}

int CountAllowedCpus() {
  cpu_set_t mask;
  const int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(cpus, CgroupCpuQuota("/").value_or(cpus)));
}

}  // namespace noflip
