#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/row_builder.h"

// The reader of each file format, and the test that recognises the format. The table in row_file.cc
// gives the order of the tests. All readers but ReadXlsx take the output of DecodeText.
namespace noflip {

struct Source {
  std::string_view content;
  std::string_view extension;  // In lower case, with its dot and without ".gz".
  const RowFormat& format;
};

absl::Status ReadXlsx(const Source& source, RowBuilder& rows);
// Reads a workbook from its unpacked parts. `part` returns "" for a path that does not exist.
using WorkbookParts = absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)>;
absl::Status ReadWorkbook(WorkbookParts part, RowBuilder& rows);

// Tells JSON from a table or prose that starts with a bracket, as in "[urgent] call me".
bool IsJson(const Source& source);
absl::Status ReadJson(const Source& source, RowBuilder& rows);

bool IsYaml(const Source& source);
absl::Status ReadRasa(const Source& source, RowBuilder& rows);

bool IsConll(const Source& source);
absl::Status ReadConll(const Source& source, RowBuilder& rows);

bool IsFastText(const Source& source);
absl::Status ReadFastText(const Source& source, RowBuilder& rows);

bool IsTableWithHeader(const Source& source);
// This is also true if the caller needs labels or names columns, which plain text cannot supply.
bool IsTable(const Source& source);
// Whether the lines could be either prose or a table without a header.
bool MayBeTable(const Source& source);
absl::Status ReadDelimited(const Source& source, RowBuilder& rows);

absl::Status ReadPlainText(const Source& source, RowBuilder& rows);
// For formats with one row a line: returns an error if there are too many, before any is stored.
absl::Status CheckLineCount(const Source& source);

}  // namespace noflip
