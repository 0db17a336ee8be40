#include "core/data/decode.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/row_reasons.h"

namespace noflip {
namespace {

using std::string_view_literals::operator""sv;

std::string EncodingOf(std::string_view bytes, const RowFormat& format) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16";
  return bytes.starts_with("\ufeff") ? "" : format.encoding;
}

absl::Status NotValid(int line, std::string_view encoding) {
  return WithReason(ErrorAtLine(line, "not valid ", encoding), reasons::kWrongEncoding);
}

absl::StatusOr<std::string> ToUtf8(std::string bytes, const std::string& encoding,
                                   const RowFormat& format) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return WithReason(Refuse("there is no encoding ", Quoted(encoding)), reasons::kUnknownEncoding);
  }
  const absl::Cleanup close = [converter] { iconv_close(converter); };
  std::string text;
  std::array<char, 1 << 16> buffer;
  char* in = bytes.data();
  size_t in_left = bytes.size();
  for (bool last = false; !last;) {
    last = in_left == 0;  // A final call without input flushes a letter that awaits an accent.
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const bool invalid =
        iconv(converter, last ? nullptr : &in, &in_left, &out, &out_left) == SIZE_MAX &&
        errno != E2BIG;
    text.append(buffer.data(), out);
    if (invalid) return NotValid(static_cast<int>(std::ranges::count(text, '\n')) + 1, encoding);
    RETURN_IF_ERROR(CheckByteCount(text.size(), format));
  }
  // The flag holds for every file of a command, and some of those may be UTF-8.
  if (text != bytes && !std::ranges::all_of(bytes, absl::ascii_isascii) && IsValidUtf8(bytes)) {
    return WithReason(Refuse("is UTF-8, which the encoding ", encoding, " would garble"),
                      reasons::kAlreadyUtf8);
  }
  return text;
}

// Replaces every `from` with `to`, which must be no longer. It works in place, so that a large file
// is not held twice.
void ReplaceAllInPlace(std::string& text, std::string_view from, std::string_view to) {
  size_t read = text.find(from);
  if (read == text.npos) return;
  char* end = text.data() + read;
  while (read < text.size()) {
    read += from.size();
    const size_t next = std::min(text.find(from, read), text.size());
    end = std::ranges::copy(to, end).out;
    end = std::copy(text.data() + read, text.data() + next, end);
    read = next;
  }
  text.resize(end - text.data());
}

// Converts CRLF or CR line ends to LF. If a file uses them throughout, the line breaks inside its
// quoted cells were converted too, and are converted back. Excel for the Mac ends rows with CR but
// breaks lines in a cell with LF, so the first line end decides.
void UnifyLineEnds(std::string& text) {
  const size_t first = text.find('\r');
  const size_t feed = text.find('\n');
  if (first == text.npos || feed < first) return;
  const bool mac = feed == text.npos || text.find_first_not_of('\r', first) != feed;
  ptrdiff_t pairs = 0;
  for (size_t at = 0; (at = text.find("\r\n", at)) != text.npos; at += 2) ++pairs;
  if (mac || pairs == std::ranges::count(text, '\n')) ReplaceAllInPlace(text, "\r\n", "\n");
  if (mac) std::ranges::replace(text, '\r', '\n');
}

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes, const RowFormat& format) {
  std::string text = std::move(bytes);
  if (const std::string encoding = EncodingOf(text, format); !encoding.empty()) {
    ASSIGN_OR_RETURN(text, ToUtf8(std::move(text), encoding, format));
  }
  UnifyLineEnds(text);
  while (text.starts_with("\ufeff")) text.erase(0, 3);
  ReplaceAllInPlace(text, "\n\ufeff", "\n");  // Concatenated files keep their byte order marks.
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (std::ranges::all_of(line, [](char c) { return static_cast<int8_t>(c) > 0; })) continue;
    if (!IsValidUtf8(line)) return NotValid(number, "UTF-8");
    if (absl::StrContains(line, '\0')) return NotValid(number, "text, for it has a NUL byte");
  }
  return text;
}

}  // namespace noflip
