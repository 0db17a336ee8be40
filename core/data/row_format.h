#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace noflip {

// What the caller knows of a file of rows, and wants from it.
struct RowFormat {
  enum class Labels { kRequired, kOptional, kIgnored };

  Labels labels = Labels::kRequired;
  // A column's name, or its number from 1. Empty means one with a usual name.
  std::string text_column;
  std::string label_column;
};

// A row as its file spells it.
struct RawRow {
  int line = 0;
  std::string id;
  std::string text;
  std::string label;
  std::string changed;
  std::string stale_label;
};

using Warnings = std::vector<std::string>;

template <typename... Parts>
absl::Status ErrorAtLine(int line, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", parts...));
}

}  // namespace noflip
