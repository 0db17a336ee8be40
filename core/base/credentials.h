#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// Tokens, certificates and keys. No error here quotes a file's content.
namespace noflip {

// Lets people and scanners know a token when they see one.
inline constexpr std::string_view kTokenPrefix = "noflip_";

// kTokenPrefix and 256 random bits.
absl::StatusOr<std::string> NewToken();

// Takes a time that depends only on the lengths.
bool EqualInConstantTime(std::string_view a, std::string_view b);

// A copy of up to 4 MiB, so that the file may be a pipe, or be rewritten in place later.
absl::StatusOr<std::string> ReadCredentialFile(const std::filesystem::path& file);

// Refuses all but one or more whole certificates in PEM.
absl::Status CheckCertificates(std::string_view pem);

// Refuses all but an unencrypted key in PEM that belongs to the first of `certificates`; and
// a pair that has expired or is too weak.
absl::Status CheckPrivateKey(std::string_view pem, std::string_view certificates);

}  // namespace noflip
