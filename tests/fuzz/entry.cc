// What libFuzzer calls. NOFLIP_FUZZ_TARGET names the target; without it, the names are printed.
// The target's seeds are written to the folder NOFLIP_FUZZ_CORPUS, if that is set.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "tests/fuzz/targets.h"

namespace noflip {
namespace {

bool (*chosen)(std::string_view) = nullptr;

void WriteSeeds(const FuzzTarget& target, const char* folder) {
  int number = 0;
  for (const auto* inputs : {&target.seeds, &target.findings}) {
    for (const std::string& input : *inputs) {
      std::ofstream(absl::StrCat(folder, "/seed-", ++number), std::ios::binary) << input;
    }
  }
}

}  // namespace

void CheckPrintable(std::string_view message) {
  CHECK(IsValidUtf8(message) && std::ranges::none_of(message, absl::ascii_iscntrl)) << message;
}

std::vector<FuzzTarget> AllTargets() {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);  // Protobuf logs each invalid string.
  std::vector<FuzzTarget> all = RowTargets();
#ifndef NOFLIP_ROW_TARGETS_ONLY
  for (const auto& some : {InputTargets(), ModelTargets(), StoredTargets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
#endif
  return all;
}

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* name = std::getenv("NOFLIP_FUZZ_TARGET");
  for (const FuzzTarget& target : AllTargets()) {
    if (name == nullptr) {
      std::cout << target.name << '\n';
    } else if (target.name == name) {
      if (const char* corpus = std::getenv("NOFLIP_FUZZ_CORPUS")) WriteSeeds(target, corpus);
      chosen = target.run;
      return 0;
    }
  }
  if (name != nullptr) std::cerr << "there is no fuzz target " << name << '\n';
  std::exit(name == nullptr ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace noflip
