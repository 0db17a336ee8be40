#include "core/kernels/device.h"

#include <torch/version.h>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/kernels/cpu_count.h"
#include "core/kernels/kernels.h"

namespace noflip {
namespace {

constexpr int kMaxThreads = 1024;

absl::StatusOr<Precision> ParsePrecision(std::string_view name) {
  if (name == "fp32") return Precision::kFp32;
  if (name == "bf16") return Precision::kBf16;
  if (name == "fp16") return Precision::kFp16;
  return absl::InvalidArgumentError(
      absl::StrCat("unknown precision ", Quoted(name), "; use fp32, bf16 or fp16"));
}

absl::StatusOr<Device> OpenCpu(int threads, Precision precision) {
  if (precision == Precision::kFp16) {
    return absl::FailedPreconditionError("fp16 is for GPUs; on the CPU use fp32 or bf16");
  }
  if (precision == Precision::kBf16 && !CpuHasBf16()) {
    return absl::FailedPreconditionError(
        "this processor has no bf16 instructions, so it would be slower; use --precision fp32");
  }
  return Device("cpu", threads, MakeCpuKernels(threads, precision));
}

absl::StatusOr<Device> OpenCuda(std::string_view spec, int threads, Precision precision) {
  int index = 0;
  const bool numbered = spec.starts_with("cuda:") && absl::SimpleAtoi(spec.substr(5), &index);
  if ((!numbered && spec != "cuda" && spec != "auto") || index < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown device ", Quoted(spec), "; use auto, cpu, cuda or cuda:N"));
  }
  const std::string name = absl::StrCat("cuda:", index);
  if (const int count = CountCudaDevices(); index >= count) {
    return absl::FailedPreconditionError(absl::StrCat(
        "device ", name, " is not there: LibTorch finds ", Counted(count, "CUDA device"),
        "; use --device cpu, or check the driver and build with a CUDA LibTorch"));
  }
  return Device(name, threads, MakeAtenKernels(name, precision));
}

}  // namespace

absl::StatusOr<Device> Device::Open(std::string_view spec, int threads,
                                    std::string_view precision_name) {
  ASSIGN_OR_RETURN(const Precision precision, ParsePrecision(precision_name));
  if (threads < 0 || threads > kMaxThreads) {
    return absl::InvalidArgumentError(absl::StrCat("threads must be from 1 to ", kMaxThreads,
                                                   ", or 0 for every allowed CPU, not ", threads));
  }
  return CatchExceptions([&]() -> absl::StatusOr<Device> {
    if (threads == 0) threads = CountAllowedCpus();
    if (spec == "cpu" || (spec == "auto" && CountCudaDevices() == 0)) {
      return OpenCpu(threads, precision);
    }
    return OpenCuda(spec, threads, precision);
  });
}

std::string LibTorchVersion() { return TORCH_VERSION; }

}  // namespace noflip
