#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// Reads and checks tokens, certificates and keys. No error here quotes a file's content, since that
// may be a secret.
namespace noflip {

// Every token starts with this, so that people and secret scanners can recognise a leaked one.
inline constexpr std::string_view kTokenPrefix = "noflip_";

// Returns kTokenPrefix followed by 256 random bits in hex.
absl::StatusOr<std::string> NewToken();

// The time that this takes depends only on the lengths, so it reveals nothing about a secret.
bool EqualInConstantTime(std::string_view a, std::string_view b);

// Reads up to 4 MiB. The file is copied and not mapped, so it may be a pipe, or be rewritten later.
absl::StatusOr<std::string> ReadCredentialFile(const std::filesystem::path& file);

// Returns an error unless `pem` holds one or more complete certificates.
absl::Status CheckCertificates(std::string_view pem);

// Returns an error unless `pem` is an unencrypted key that belongs to the first of `certificates`.
// An expired certificate, and a key or signature too weak for TLS, are errors too.
absl::Status CheckPrivateKey(std::string_view pem, std::string_view certificates);

}  // namespace noflip
