#include "core/data/decode.h"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr std::string_view kGzipMark = "\x1f\x8b";

absl::Status TooLarge(size_t max_bytes) {
  return absl::ResourceExhaustedError(
      absl::StrCat("holds more than ", max_bytes >> 20, " MiB of text; split it"));
}

// Joined gzip files are one. Not gzread, which drops whatever else follows them without a word.
absl::StatusOr<std::string> Gunzip(std::string bytes, size_t max_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::DataLossError("its gzip data is damaged or cut short; copy or fetch it again");
    }
    text.append(buffer.data(), buffer.size() - stream.avail_out);
    if (text.size() > max_bytes) return TooLarge(max_bytes);
    if (result == Z_OK) continue;
    const auto rest = std::string_view(bytes).substr(bytes.size() - stream.avail_in);
    if (rest.find_first_not_of('\0') == rest.npos) return text;
    if (!rest.starts_with(kGzipMark)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "has ", Counted(rest.size(), "byte"), " after its gzip data; unpack before joining"));
    }
    inflateReset(&stream);
  }
}

absl::Status RefuseBinaryFormats(std::string_view bytes) {
  const auto refuse = [](std::string_view format, std::string_view way_out) {
    return absl::InvalidArgumentError(
        absl::StrCat("is ", format, ", which noflip does not read; ", way_out));
  };
  constexpr std::string_view kSaveAsCsv = "in the spreadsheet, save the sheet as \"CSV UTF-8\"";
  if (bytes.starts_with("PAR1") && bytes.ends_with("PAR1")) {
    return refuse("a Parquet file",
                  "convert it with pandas.read_parquet(FILE).to_csv(\"rows.csv\", index=False)");
  }
  if (bytes.starts_with("PK\x03\x04")) {
    return refuse("an xlsx or ods workbook, or a zip archive",
                  absl::StrCat(kSaveAsCsv, ", or unpack the archive"));
  }
  if (bytes.starts_with("\xd0\xcf\x11\xe0")) return refuse("an xls workbook", kSaveAsCsv);
  const bool bzip2 = bytes.starts_with("BZh") && bytes.find("1AY&SY") == 4;
  if (bzip2 || bytes.starts_with("\xfd\x37zXZ") || bytes.starts_with("\x28\xb5\x2f\xfd")) {
    return refuse("a bzip2, xz or zstd archive", "unpack it, or pack it with gzip");
  }
  if (bytes.starts_with("version https://git-lfs")) {
    return refuse("a Git LFS pointer", "fetch the file itself with `git lfs pull`");
  }
  return absl::OkStatus();
}

absl::Status LineError(std::string_view before, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("line ", std::ranges::count(before, '\n') + 1,
                                                 ": ", cause, "; save the file as UTF-8"));
}

absl::StatusOr<std::string> Convert(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return absl::UnimplementedError(
        absl::StrCat("this system cannot convert ", encoding, "; save the file as UTF-8"));
  }
  std::string text(bytes.size() * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  if (in_left > 0) return LineError(text, absl::StrCat("not valid UTF-8 or ", encoding));
  return text;
}

// Windows-1252 would garble the lines of a file that are in UTF-8.
absl::Status RefuseMixedEncodings(std::string_view bytes) {
  bool has_utf8 = false;
  const char* invalid = nullptr;
  for (const std::string_view line : absl::StrSplit(bytes, '\n')) {
    if (std::ranges::all_of(line, absl::ascii_isascii)) continue;
    if (IsValidUtf8(line)) {
      has_utf8 = true;
    } else if (invalid == nullptr) {
      invalid = line.data();
    }
  }
  if (!has_utf8) return absl::OkStatus();
  return LineError(bytes.substr(0, invalid - bytes.data()), "not UTF-8, although other lines are");
}

// Where a file has other line ends throughout, those inside its quotes were converted too. Excel
// for the Mac ends rows with CR and breaks lines in a cell with LF, so the first end decides.
void UnifyLineEnds(std::string& text) {
  const size_t first = text.find_first_of("\r\n");
  if (first == text.npos) return;
  if (text.find_first_not_of('\r', first) != text.find('\n') || text.find('\n') == text.npos) {
    absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
    return;
  }
  ptrdiff_t pairs = 0;
  for (size_t at = 0; (at = text.find("\r\n", at)) != text.npos; at += 2) ++pairs;
  if (pairs == std::ranges::count(text, '\n')) absl::StrReplaceAll({{"\r\n", "\n"}}, &text);
}

// Joined files keep their marks, each at the start of a line.
void DropByteOrderMarks(std::string& text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  size_t start = 0;
  while (text.compare(start, kMark.size(), kMark) == 0) start += kMark.size();
  text.erase(0, start);
  absl::StrReplaceAll({{"\n\xef\xbb\xbf", "\n"}}, &text);
}

}  // namespace

absl::StatusOr<std::string> ReadFileBytes(const std::string& path) {
  std::FILE* file = path == "-" ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  const absl::Cleanup close = [file] {
    if (file != stdin) std::fclose(file);
  };
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (const size_t size = std::fread(buffer.data(), 1, buffer.size(), file)) {
    if (bytes.size() + size > kMaxTextFileBytes) return TooLarge(kMaxTextFileBytes);
    bytes.append(buffer.data(), size);
  }
  if (std::ferror(file) != 0) return absl::ErrnoToStatus(errno, "cannot read it");
  return bytes;
}

absl::StatusOr<std::string> DecodeText(std::string bytes, std::vector<std::string>& warnings,
                                       size_t max_bytes) {
  std::string text = std::move(bytes);
  if (text.size() > max_bytes) return TooLarge(max_bytes);
  if (text.starts_with(kGzipMark)) {
    ASSIGN_OR_RETURN(text, Gunzip(std::move(text), max_bytes));
  }
  RETURN_IF_ERROR(RefuseBinaryFormats(text));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    ASSIGN_OR_RETURN(text, Convert(std::move(text), "UTF-16"));
  }
  UnifyLineEnds(text);
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    return LineError(std::string_view(text).substr(0, zero),
                     "has a NUL byte, as binary files do, and UTF-16 without a byte order mark");
  }
  DropByteOrderMarks(text);
  if (!IsValidUtf8(text)) {
    RETURN_IF_ERROR(RefuseMixedEncodings(text));
    ASSIGN_OR_RETURN(text, Convert(std::move(text), "WINDOWS-1252"));
    warnings.emplace_back("is not UTF-8, and was read as Windows-1252");
  }
  return text;
}

}  // namespace noflip
