#include "core/hub/remote_file.h"

#include <openssl/evp.h>

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/hub/repo_name.h"

namespace noflip {
namespace {

constexpr size_t kHashChunkBytes = size_t{16} << 20;  // Small enough for a prompt cancellation.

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

absl::StatusOr<RemoteFile> RemoteFile::From(const HttpReply& reply, std::string_view name) {
  const auto linked_or = [&](std::string_view linked, std::string_view plain) {
    return reply.Header(reply.Header(linked).empty() ? plain : linked);
  };
  const std::string_view etag = absl::StripPrefix(linked_or("x-linked-etag", "etag"), "W/");
  RemoteFile file = {.name = std::string(name),
                     .commit = std::string(reply.Header("x-repo-commit")),
                     .checksum = absl::StrReplaceAll(etag, {{"\"", ""}})};
  if (IsCommit(file.commit) && (IsLowerHex(file.checksum, 40) || IsLowerHex(file.checksum, 64)) &&
      absl::SimpleAtoi(linked_or("x-linked-size", "content-length"), &file.size) &&
      file.size >= 0) {
    return file;
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the reply for ", name, " lacks the commit, size or checksum that a Hugging ",
                   "Face hub gives; check the server's HF_ENDPOINT and proxy"));
}

absl::StatusOr<bool> RemoteFile::Matches(std::string_view content,
                                         const std::function<absl::Status()>& tick) const {
  if (std::ssize(content) != size) return false;
  if (checksum.size() == 40) return GitBlobHash(content) == checksum;
  Sha256 hash;
  for (size_t at = 0; at < content.size(); at += kHashChunkBytes) {
    RETURN_IF_ERROR(tick());
    hash.Add(content.substr(at, kHashChunkBytes));
  }
  return hash.Finish() == checksum;
}

}  // namespace noflip
