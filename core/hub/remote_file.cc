#include "core/hub/remote_file.h"

#include <openssl/evp.h>

#include <array>

#include "absl/strings/escaping.h"
#include "core/base/hash.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr size_t kStep = size_t{16} << 20;

std::string GitBlobHash(std::string_view content) {
  const std::string blob =
      absl::StrCat("blob ", content.size(), std::string_view("\0", 1), content);
  std::array<unsigned char, 20> digest{};
  if (EVP_Digest(blob.data(), blob.size(), digest.data(), nullptr, EVP_sha1(), nullptr) != 1) {
    return "";
  }
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace

absl::StatusOr<bool> RemoteFile::Matches(std::string_view content,
                                         const std::function<absl::Status()>& tick) const {
  if (std::ssize(content) != size) return false;
  if (checksum.size() == 40) return GitBlobHash(content) == checksum;
  Sha256 hash;
  for (size_t at = 0; at < content.size(); at += kStep) {
    RETURN_IF_ERROR(tick());
    hash.Add(content.substr(at, kStep));
  }
  return hash.Finish() == checksum;
}

}  // namespace noflip
