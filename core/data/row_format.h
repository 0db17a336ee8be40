#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"

// The options and the results of reading a file of rows.
namespace noflip {

// What the caller knows about a file of rows, and needs from it.
struct RowFormat {
  enum class Labels { kRequired, kOptional, kIgnored };

  Labels labels = Labels::kRequired;
  // Each is a column's name or its number from 1. If it is empty, the usual names are tried.
  std::string text_column;
  std::string label_column;
  std::string encoding;         // As iconv names it. Empty means UTF-8.
  bool literal_labels = false;  // "NA", "-1" and "a|b" are labels like any other.
  size_t max_rows = 5'000'000;  // The server takes no larger set of rows.
  size_t max_bytes = 1 << 30;   // The limit on the text after decompression.
};

struct FileRow {
  int line = 0;
  std::optional<bool> changed;
  std::string id;
  std::string text;  // A pair is joined, as JoinPair does it.
  std::string label;
  std::string stale_label;
  bool empty_list = false;  // Its label was [], which the other rows give a meaning.
};

struct RowSummary {
  std::string file;
  std::string format;
  // These are empty if the format has no columns, or if no label was read.
  std::string text_column;
  std::string label_column;
  std::string text_pair_column;
  size_t rows = 0;
  size_t labelled_rows = 0;
  size_t labels = 0;
  std::map<std::string, size_t> left_out;  // By a noun, such as "rejected row".
};

using Warnings = std::vector<std::string>;

struct FileRows {
  std::vector<FileRow> rows;
  RowSummary summary;
  Warnings warnings;
  // Whether the last warning is about cells such as "NA", which `literal_labels` would keep.
  bool warns_of_missing_values = false;
};

template <typename... Parts>
absl::Status ErrorAtLine(int line, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", parts...));
}

inline absl::Status AtLine(int line, const absl::Status& status) {
  return About(absl::StrCat("line ", line), status);
}

inline absl::Status CheckRowCount(size_t rows, const RowFormat& format) {
  if (rows <= format.max_rows) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("has more than ", format.max_rows, " rows; split it, or take a sample"));
}

inline absl::Status CheckByteCount(size_t bytes, const RowFormat& format) {
  if (bytes <= format.max_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("holds more than ", format.max_bytes >> 20, " MiB of text; split it"));
}

}  // namespace noflip
