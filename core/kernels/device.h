#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

class Kernels;

// Where arithmetic runs. Copies share one set of threads and buffers. Thread-safe.
class Device {
 public:
  // `spec` is auto, cpu, cuda or cuda:N. With `threads` 0, takes as many as the affinity mask and
  // the cgroup's quota allow. The precision is fp32, bf16 or fp16. Open one for a process.
  static absl::StatusOr<Device> Open(std::string_view spec, int threads,
                                     std::string_view precision_name = "fp32");

  Device(std::string name, int threads, std::shared_ptr<const Kernels> kernels)
      : name_(std::move(name)), threads_(threads), kernels_(std::move(kernels)) {}

  // "cpu" or "cuda:N".
  const std::string& name() const { return name_; }
  int threads() const { return threads_; }
  const Kernels& kernels() const { return *kernels_; }

 private:
  std::string name_;
  int threads_;
  std::shared_ptr<const Kernels> kernels_;
};

std::string LibTorchVersion();

}  // namespace noflip
