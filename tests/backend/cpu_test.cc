#include <gmock/gmock.h>

#include <atomic>
#include <fstream>
#include <latch>
#include <thread>

#include "core/backend/cpu/buffer_pool.h"
#include "core/backend/cpu/cpu_count.h"
#include "core/backend/cpu/thread_team.h"
#include "core/backend/open_backend.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using absl::StatusCode;
using testing::Each;

TEST(OpenBackendTest, AutoPicksCudaWherePresent) {
  ASSERT_OK_AND_ASSIGN(const auto backend, OpenBackend("auto", 0));
  EXPECT_EQ(backend->device(), CountCudaDevices() > 0 ? "cuda:0" : "cpu");
  EXPECT_EQ(backend->threads(), CountAllowedCpus());
}

TEST(OpenBackendTest, RefusesWhatIsNotThere) {
  const std::string absent = absl::StrCat("cuda:", CountCudaDevices());
  EXPECT_THAT(OpenBackend(absent, 1), Fails(StatusCode::kFailedPrecondition, "use the device cpu"));
  for (const char* spec : {"", "gpu", "cuda:", "cuda:-1"}) {
    EXPECT_THAT(OpenBackend(spec, 1), Fails(StatusCode::kInvalidArgument, "unknown device"));
  }
  EXPECT_THAT(OpenBackend("cpu", -1), Fails(StatusCode::kInvalidArgument, "threads"));
}

TEST(CpuCountTest, TakesTheTightestQuotaRoundedUp) {
  const ScratchFolder root;
  const auto write = [&](const char* name, const char* content) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << content;
  };
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.path()), std::nullopt);
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.path()), 3);
  write("proc/self/cgroup", "4:cpu,cpuacct:/docker/1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.path()), 1);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "9223372036854775807\n");
  EXPECT_EQ(CgroupCpuQuota(root.path()), INT_MAX);
}

TEST(ThreadTeamTest, RunsEachTaskOnceForCallersThatOverlap) {
  ThreadTeam team(3);
  const auto call = [&] {
    std::vector<int> runs(7);
    for (int loop = 0; loop < 2000; ++loop) team.Run(7, [&](int64_t i) { ++runs[i]; });
    EXPECT_THAT(runs, Each(2000));
  };
  const std::jthread other(call);
  call();
}

TEST(ThreadTeamTest, ACallerIsNotHeldUpByAnothersLoop) {
  ThreadTeam team(2);
  std::latch occupied(2);
  std::latch released(1);
  const std::jthread other([&] {
    team.Run(2, [&](int64_t) {
      occupied.count_down();
      released.wait();
    });
  });
  occupied.wait();
  int runs = 0;
  team.Run(5, [&](int64_t) { ++runs; });
  released.count_down();
  EXPECT_EQ(runs, 5);
}

TEST(ThreadTeamTest, RethrowsATasksExceptionAndGoesOn) {
  ThreadTeam team(2);
  EXPECT_THROW(team.Run(4, [](int64_t) { throw std::bad_alloc(); }), std::bad_alloc);
  std::atomic<int64_t> covered = 0;
  team.RunRanges(1000, 10, [&](int64_t begin, int64_t end) { covered += end - begin; });
  EXPECT_EQ(covered, 1000);
}

TEST(BufferPoolTest, ReusesBuffersAndKeepsNoMoreThanItsBudget) {
  const auto pool = std::make_shared<BufferPool>(8192);
  const void* first = pool->Allocate(32, 32).data;
  EXPECT_EQ(pool->idle_bytes(), 4096);
  std::vector<DeviceTensor> held = {pool->Allocate(32, 32), pool->Allocate(32, 32),
                                    pool->Allocate(32, 32)};
  EXPECT_EQ(held[0].data, first);
  held.clear();
  EXPECT_EQ(pool->idle_bytes(), 8192);
}

}  // namespace
}  // namespace noflip
