// What THREADS threads can do at most, as JSON: fp32 operations a second, and bytes a second when
// they read BYTES over and over. Each is the median of several turns.
// Usage: bench_machine THREADS BYTES
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/machine.cc"
#include <hwy/foreach_target.h>  // Compiles this file once for each instruction set.
// After foreach_target.h:
#include "core/backend/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace noflip::HWY_NAMESPACE {

constexpr int kChains = 12;  // Enough to hide the latency of a multiply-add.

// Both return how much they did. `kept` takes a result, so that nothing is optimised away.
double MultiplyAdd(volatile float& kept) {
  constexpr int64_t kSteps = 4'000'000;
  Vector sums[kChains];
#pragma GCC unroll 12
  for (int i = 0; i < kChains; ++i) sums[i] = All(static_cast<float>(i));
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = hn::MulAdd(sum, All(0.999F), All(0.5F));
  }
#pragma GCC unroll 12
  for (const Vector& sum : sums) kept = hn::GetLane(sum);
  return 2.0 * kSteps * kChains * kLanes;
}

double ReadAll(const float* values, int64_t count, volatile float& kept) {
  Vector sum = All(0);
  for (int64_t i = 0; i + kLanes <= count; i += kLanes) {
    __builtin_prefetch(values + i + 2048, 0, 2);
    sum = hn::Xor(sum, hn::LoadU(Tag(), values + i));
  }
  kept = hn::ReduceSum(Tag(), sum);
  return static_cast<double>(count * sizeof(float));
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noflip {
namespace {

HWY_EXPORT(MultiplyAdd);
HWY_EXPORT(ReadAll);

double Rate(int threads, int turns, const std::function<double(int, volatile float&)>& work) {
  std::vector<double> rates;
  std::barrier together(threads);
  const auto run = [&](int thread) {
    volatile float kept = 0;
    for (int turn = 0; turn < turns; ++turn) {
      together.arrive_and_wait();
      const auto start = std::chrono::steady_clock::now();
      const double done = work(thread, kept);
      together.arrive_and_wait();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      if (thread == 0) rates.push_back(done * threads / took.count());
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(run, thread);
  run(0);
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

void Measure(int threads, size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  const auto share = static_cast<int64_t>(bytes / sizeof(float) / threads);
  const double flops = Rate(threads, 21, [](int, volatile float& kept) {
    return HWY_DYNAMIC_DISPATCH(MultiplyAdd)(kept);
  });
  const double read = Rate(threads, 41, [&](int thread, volatile float& kept) {
    return HWY_DYNAMIC_DISPATCH(ReadAll)(static_cast<float*>(memory) + thread * share, share, kept);
  });
  std::printf("{\"flops\": %g, \"bytes\": %g}\n", flops, read);
}

}  // namespace
}  // namespace noflip

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  noflip::Measure(static_cast<int>(std::strtol(argv[1], nullptr, 10)),
                  std::strtoul(argv[2], nullptr, 10));
}
#endif
