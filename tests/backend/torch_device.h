#pragma once

#include <cstdlib>
#include <string>

namespace noflip {

// Where the LibTorch backend runs in tests. scripts/gpu names a GPU.
inline std::string TorchDevice() {
  const char* name = std::getenv("NOFLIP_TEST_DEVICE");  // NOLINT(concurrency-mt-unsafe)
  return name == nullptr ? "cpu" : name;
}

}  // namespace noflip
