#include "core/data/decode.h"

#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

// zlib passes through what is not gzip.
absl::StatusOr<std::string> ReadBytes(const std::string& path, size_t max_bytes) {
  gzFile file = path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  const absl::Cleanup close = [file] { gzclose(file); };
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (true) {
    const int size = gzread(file, buffer.data(), buffer.size());
    const int cause = errno;
    int error = Z_OK;
    gzerror(file, &error);  // The next read would forget that the data ended early.
    if (error == Z_ERRNO) return absl::ErrnoToStatus(cause, "cannot read it");
    if (error != Z_OK) return absl::DataLossError("its gzip data is damaged or cut short");
    if (size <= 0) return bytes;
    if (bytes.size() + size > max_bytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("holds more than ", max_bytes >> 20, " MiB of text; split it"));
    }
    bytes.append(buffer.data(), size);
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

}  // namespace

absl::StatusOr<std::string> ReadText(const std::string& path, std::vector<std::string>& warnings,
                                     size_t max_bytes) {
  ASSIGN_OR_RETURN(std::string text, ReadBytes(path, max_bytes));
  RETURN_IF_ERROR(RefuseBinaryFormats(text));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    ASSIGN_OR_RETURN(text, Convert(std::move(text), "UTF-16"));
  }
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    return LineError(std::string_view(text).substr(0, zero),
                     "has a NUL byte, as binary files do, and UTF-16 without a byte order mark");
  }
  if (!IsValidUtf8(text)) {
    RETURN_IF_ERROR(RefuseMixedEncodings(text));
    ASSIGN_OR_RETURN(text, Convert(std::move(text), "WINDOWS-1252"));
    warnings.emplace_back("is not UTF-8, and was read as Windows-1252");
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace noflip
