#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// The file that says who may call, as docs/reference/server.md describes it.
namespace noflip {

// A name goes into every history entry and log line of its caller, so it is kept short.
inline constexpr size_t kMaxCallerNameBytes = 200;

// Each role may do all that the roles before it may.
enum class Role { kPredict, kOperate, kAdmin };

std::string_view NameOf(Role role);

// What one line of the file allows its caller. Either `sha256` or `certificate` is set.
struct Grant {
  std::string name;
  Role role = Role::kPredict;
  std::string sha256;       // The token's hash, in hex.
  std::string certificate;  // A name in a client's certificate.
  bool feedback = true;
  bool previews = true;
  // The next two matter only for the role predict, since higher roles may always do both.
  bool unreleased = false;  // The caller may ask weights that were never released.
  bool samples = false;     // The caller may send feedback that counts as drawn at random.
  double rate = 0;          // Calls a second. 0 is no limit.
};

// Refuses the whole text for one wrong line. An error gives the line's number and quotes none of
// it, since someone may have pasted a token there.
absl::StatusOr<std::vector<Grant>> ParseAccessFile(std::string_view text);

// Returns null for an unknown token. The time taken tells nothing of the tokens in `grants`.
const Grant* FindByToken(std::span<const Grant> grants, std::string_view token);
// Returns the first grant whose certificate is one of `names`, or null.
const Grant* FindByCertificate(std::span<const Grant> grants, std::span<const std::string> names);

// The values of a new line, as typed. The last three may be empty.
struct TokenRequest {
  std::string name;
  std::string role;
  std::string deny;
  std::string allow;
  std::string rate;
};

// Makes a token, and appends its line to `file`, which is created if it is missing.
absl::StatusOr<std::string> AddToken(const std::filesystem::path& file,
                                     const TokenRequest& request);

}  // namespace noflip
