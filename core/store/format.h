#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

// The line in which a store records the version of its format.
namespace noflip {

inline constexpr int kFormatVersion = 2;
inline constexpr std::string_view kFormatPrefix = "noflip store ";

inline std::string FormatLine() { return absl::StrCat(kFormatPrefix, kFormatVersion, "\n"); }

inline absl::Status CheckFormatLine(std::string_view line) {
  int version = 0;
  if (!absl::ConsumePrefix(&line, kFormatPrefix) || !absl::SimpleAtoi(line, &version) ||
      version < 1) {
    return absl::FailedPreconditionError("its format file is not noflip's");
  }
  if (version <= kFormatVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("it has format ", version,
                                                    ", and this noflip reads up to format ",
                                                    kFormatVersion, "; use a newer noflip"));
}

}  // namespace noflip
