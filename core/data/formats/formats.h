#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/row_builder.h"

// The reader of each format, one a file, and the test that recognises it. The table in row_file.cc
// says in which order they are tried. All but the workbook's take what DecodeText gives.
namespace noflip {

struct Source {
  std::string_view content;
  std::string_view extension;  // In lower case, with its dot and without ".gz".
  const RowFormat& format;
};

absl::Status ReadXlsx(const Source& source, RowBuilder& rows);
// The same from a workbook's unpacked parts. `part` gives "" for a path that it lacks.
using WorkbookParts = absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)>;
absl::Status ReadWorkbook(WorkbookParts part, RowBuilder& rows);

// Tells JSON from a table or prose that starts with a bracket, as in "[urgent] call me".
bool IsJson(const Source& source);
absl::Status ReadJson(const Source& source, RowBuilder& rows);

bool IsYaml(const Source& source);
absl::Status ReadRasa(const Source& source, RowBuilder& rows);

bool IsFastText(const Source& source);
absl::Status ReadFastText(const Source& source, RowBuilder& rows);

bool IsTableWithHeader(const Source& source);
// Also where the caller needs labels or names columns, which lines of prose cannot give.
bool IsTable(const Source& source);
// Whether the lines could be either prose or a table without a header.
bool MayBeTable(const Source& source);
absl::Status ReadDelimited(const Source& source, RowBuilder& rows);

absl::Status ReadPlainText(const Source& source, RowBuilder& rows);
// Refuses a format with a row a line before any row is stored, if it has too many.
absl::Status CheckLineCount(const Source& source);

}  // namespace noflip
