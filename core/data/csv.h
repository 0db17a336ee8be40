#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/data/table_record.h"

// The syntax of CSV and its relatives. Nothing here knows what the columns mean.
namespace noflip {

enum class Quoting {
  kDoubled,    // "say ""hi""", as in RFC 4180.
  kBackslash,  // "say \"hi\"", as Spark and R's write.table write it.
  kLoose,      // Doubled, but a quote that does not enclose its cell is an ordinary character.
  kNone,
};

// Passes each record that is not empty to `take`, until it returns false. Unquoted cells are
// trimmed.
absl::Status SplitRecords(std::string_view text, char delimiter, Quoting quoting,
                          absl::FunctionRef<bool(const TableRecord&)> take);

// Formats one line. A cell that a spreadsheet would run as a formula gets a leading apostrophe,
// which SplitRecords removes again.
std::string JoinRecord(std::span<const std::string_view> cells, char delimiter);

}  // namespace noflip
