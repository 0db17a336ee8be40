#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"

namespace noflip {

// One parser, and what must hold of whatever it accepts.
struct FuzzTarget {
  std::string name;
  // Takes any bytes, and returns whether they were accepted. Aborts on a broken promise.
  bool (*run)(std::string_view input);
  std::vector<std::string> seeds;     // All are accepted.
  std::vector<std::string> findings;  // Inputs that once went wrong.
};

std::vector<FuzzTarget> RowTargets();
std::vector<FuzzTarget> InputTargets();
std::vector<FuzzTarget> ModelTargets();
std::vector<FuzzTarget> StoredTargets();
std::vector<FuzzTarget> AllTargets();

// Aborts unless `message` is safe to print in a terminal.
void CheckPrintable(std::string_view message);

// Stands between the files of an input that has several.
inline constexpr std::string_view kNextPart = "\n--8<--\n";

template <size_t kCount>
std::array<std::string, kCount> PartsOf(std::string_view input) {
  std::array<std::string, kCount> parts;
  size_t next = 0;
  for (const auto part : absl::StrSplit(input, absl::MaxSplits(kNextPart, kCount - 1))) {
    parts[next++] = part;
  }
  return parts;
}

}  // namespace noflip
