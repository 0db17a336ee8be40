#include "core/data/file_bytes.h"

#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr std::string_view kGzipMark = "\x1f\x8b";

// Reads concatenated gzip files as one. This avoids gzread, which silently drops any other data
// that follows them.
absl::Status Inflate(std::string& bytes, absl::FunctionRef<absl::Status(std::string_view)> take) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::array<char, 1 << 16> buffer;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::DataLossError("its gzip data is damaged or cut short; copy or fetch it again");
    }
    RETURN_IF_ERROR(take({buffer.data(), buffer.size() - stream.avail_out}));
    if (result == Z_OK) continue;
    const auto rest = std::string_view(bytes).substr(bytes.size() - stream.avail_in);
    if (rest.find_first_not_of('\0') == rest.npos) return absl::OkStatus();
    if (!rest.starts_with(kGzipMark)) {
      return Refuse("has ", Counted(rest.size(), "byte"),
                    " after its gzip data; unpack before joining");
    }
    inflateReset(&stream);
  }
}

}  // namespace

absl::StatusOr<std::string> ReadFileBytes(const std::string& path, const RowFormat& format) {
  std::FILE* file = path == "-" ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  const absl::Cleanup close = [file] {
    if (file != stdin) std::fclose(file);
  };
  std::string bytes;
  if (struct stat about{}; fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode)) {
    RETURN_IF_ERROR(CheckByteCount(about.st_size, format));
    bytes.reserve(about.st_size);
  }
  std::array<char, 1 << 16> buffer;
  while (const size_t size = std::fread(buffer.data(), 1, buffer.size(), file)) {
    RETURN_IF_ERROR(CheckByteCount(bytes.size() + size, format));
    bytes.append(buffer.data(), size);
  }
  if (std::ferror(file) != 0) return absl::ErrnoToStatus(errno, "cannot read it");
  return bytes;
}

absl::StatusOr<std::string> Gunzip(std::string bytes, const RowFormat& format) {
  if (!bytes.starts_with(kGzipMark)) return bytes;
  // The first pass only measures, so that a file that is too large takes no memory.
  size_t size = 0;
  RETURN_IF_ERROR(Inflate(
      bytes, [&](std::string_view part) { return CheckByteCount(size += part.size(), format); }));
  std::string content;
  content.reserve(size);
  RETURN_IF_ERROR(Inflate(bytes, [&](std::string_view part) {
    content += part;
    return absl::OkStatus();
  }));
  return content;
}

}  // namespace noflip
