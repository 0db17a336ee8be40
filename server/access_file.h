#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// The file that says who may call, as docs/access.md describes it.
namespace noflip {

// Each may do all that those before it may.
enum class Role { kPredict, kOperate, kAdmin };

std::string_view NameOf(Role role);

// One line of the file. It has `sha256` or `certificate`.
struct Grant {
  std::string name;
  Role role = Role::kPredict;
  std::string sha256;       // Of the token.
  std::string certificate;  // A name in a client's certificate.
  bool feedback = true;
  bool previews = true;
  // The roles above predict have these two always.
  bool unreleased = false;  // It may ask weights that were never released.
  bool samples = false;     // It may send feedback that counts as drawn at random.
  double rate = 0;          // Calls a second. 0 is no limit.
};

// Refuses the whole text for one wrong line. An error gives the line's number and quotes none of
// it, since someone may have pasted a token there.
absl::StatusOr<std::vector<Grant>> ParseAccessFile(std::string_view text);

// Null if there is none. The time taken tells nothing of the tokens in `grants`.
const Grant* FindByToken(std::span<const Grant> grants, std::string_view token);
// The first that has any of `names`, or null.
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
