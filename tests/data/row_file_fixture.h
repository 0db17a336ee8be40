#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/data/row_file.h"
#include "tests/support/status.h"

namespace noflip {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Labels = RowFormat::Labels;
using Lines = std::vector<std::string>;

inline constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

class RowFileTest : public ::testing::Test {
 protected:
  absl::StatusOr<FileRows> Read(std::string_view content, std::string_view name = "rows.csv") {
    absl::StatusOr<FileRows> file = ParseRowFile(std::string(content), std::string(name), format_);
    warnings_ = file.ok() ? file->warnings : Warnings();
    summary_ = file.ok() ? file->summary : RowSummary();
    return file;
  }

  // Each row as "text|label", or the error.
  Lines Show(std::string_view content, std::string_view name = "rows.csv") {
    const absl::StatusOr<FileRows> file = Read(content, name);
    if (!file.ok()) return {file.status().ToString()};
    Lines lines;
    for (const FileRow& row : file->rows) lines.push_back(row.text + "|" + row.label);
    return lines;
  }

  RowFormat format_;
  // Of the last file.
  Warnings warnings_;
  RowSummary summary_;
};

}  // namespace noflip
