// Plain text, with one unlabelled text on each line.

#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/data/formats/formats.h"
#include "core/data/label_spelling.h"

namespace noflip {

absl::Status CheckLineCount(const Source& source) {
  const auto lines = absl::StrSplit(source.content, '\n', absl::SkipWhitespace());
  return CheckRowCount(std::distance(lines.begin(), lines.end()), source.format);
}

absl::Status ReadPlainText(const Source& source, RowBuilder& rows) {
  RETURN_IF_ERROR(CheckLineCount(source));
  const std::string_view text = absl::StripTrailingAsciiWhitespace(source.content);
  if (text.empty()) return absl::OkStatus();
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (TrimSpaces(line).empty()) {
      rows.LeaveOut("empty line", number);
    } else {
      RETURN_IF_ERROR(rows.Add(number, absl::StripAsciiWhitespace(line), ""));
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
