#include "server/auth/access_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <iomanip>
#include <set>
#include <sstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/credentials.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr std::array<std::string_view, 3> kRoles = {"predict", "operate", "admin"};

absl::Status Require(bool holds, std::string_view rule) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(rule);
}

absl::Status Set(Grant& grant, std::string_view key, const std::string& value) {
  if (key == "name") {
    grant.name = value;
    return Require(
        !value.empty() && value.size() <= kMaxCallerNameBytes && Printable(value) == value &&
            !value.starts_with(kTokenPrefix),
        "a name has 1 to 200 bytes of printable text, and does not start as a token does");
  }
  if (key == "role") {
    const auto index = std::ranges::find(kRoles, value) - kRoles.begin();
    grant.role = static_cast<Role>(index);
    return Require(index < std::ssize(kRoles), "a role is predict, operate or admin");
  }
  if (key == "sha256") {
    grant.sha256 = absl::AsciiStrToLower(value);
    return Require(value.size() == 64 && std::ranges::all_of(value, absl::ascii_isxdigit),
                   "sha256 is the 64 hex digits of the token's hash, never the token itself");
  }
  if (key == "certificate") {
    grant.certificate = value;
    return Require(!value.empty(), "certificate is empty");
  }
  if (key == "deny") {
    for (const std::string_view what : absl::StrSplit(value, ',')) {
      RETURN_IF_ERROR(Require(what == "feedback" || what == "previews",
                              "deny takes feedback, previews, or both with a comma between"));
      (what == "feedback" ? grant.feedback : grant.previews) = false;
    }
    return absl::OkStatus();
  }
  if (key == "allow") {
    for (const std::string_view what : absl::StrSplit(value, ',')) {
      RETURN_IF_ERROR(Require(what == "unreleased" || what == "samples",
                              "allow takes unreleased, samples, or both with a comma between"));
      (what == "unreleased" ? grant.unreleased : grant.samples) = true;
    }
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(
      Require(key == "rate", "the keys are name, role, sha256, certificate, allow, deny and rate"));
  // These bounds keep the time between two calls within what the clock can count.
  return Require(absl::SimpleAtod(value, &grant.rate) && grant.rate >= 0.001 && grant.rate <= 1e9,
                 "a rate is a number of calls a second, 0.001 or more");
}

absl::StatusOr<Grant> ParseLine(std::string_view line) {
  Grant grant;
  std::set<std::string> keys;
  std::istringstream words{std::string(line)};
  for (std::string key; !(words >> std::ws).eof() && words.peek() != '#';) {
    std::string value;
    std::getline(words, key, '=');
    // Bytes above 127 belong to UTF-8 letters, which isgraph does not know.
    RETURN_IF_ERROR(Require(std::isgraph(words.peek()) != 0 || words.peek() > 127,
                            "a line is KEY=VALUE words, with a value in quotes if it has a space"));
    RETURN_IF_ERROR(Require(!(words >> std::quoted(value)).fail(), "a quote is not closed"));
    RETURN_IF_ERROR(Set(grant, key, value));
    RETURN_IF_ERROR(Require(keys.insert(key).second, key + " is there twice"));
  }
  RETURN_IF_ERROR(Require(keys.contains("name") && keys.contains("role") &&
                              keys.contains("sha256") != keys.contains("certificate"),
                          "a line needs name, role, and either sha256 or certificate"));
  RETURN_IF_ERROR(
      Require((!keys.contains("deny") && !keys.contains("allow")) || grant.role == Role::kPredict,
              "allow and deny go only with the role predict"));
  return grant;
}

absl::Status Append(const std::filesystem::path& file, std::string_view text) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot write " + file.string());
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  errno = ENOSPC;  // A short write sets no errno, and means that the disk is full.
  if (write(descriptor, text.data(), text.size()) != std::ssize(text) || fsync(descriptor) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write " + file.string());
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view NameOf(Role role) { return kRoles.at(static_cast<size_t>(role)); }

absl::StatusOr<std::vector<Grant>> ParseAccessFile(std::string_view text) {
  std::vector<Grant> grants;
  std::set<std::pair<std::string, std::string>> credentials;
  int number = 0;
  // Some editors on Windows start a file with a byte order mark.
  for (std::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    const std::string where = absl::StrCat("line ", ++number);
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.starts_with('#')) continue;
    absl::StatusOr<Grant> grant = ParseLine(line);
    RETURN_IF_ERROR(About(where, grant.status()));
    RETURN_IF_ERROR(Require(credentials.emplace(grant->sha256, grant->certificate).second,
                            where + ": an earlier line has the same token or certificate"));
    grants.push_back(*std::move(grant));
  }
  return grants;
}

const Grant* FindByToken(std::span<const Grant> grants, std::string_view token) {
  const std::string digest = Sha256Hex(token);
  const Grant* found = nullptr;
  for (const Grant& grant : grants) {
    if (EqualInConstantTime(grant.sha256, digest)) found = &grant;
  }
  return token.empty() ? nullptr : found;
}

const Grant* FindByCertificate(std::span<const Grant> grants, std::span<const std::string> names) {
  const auto found = std::ranges::find_if(grants, [&](const Grant& grant) {
    return !grant.certificate.empty() && std::ranges::count(names, grant.certificate) > 0;
  });
  return found == grants.end() ? nullptr : &*found;
}

absl::StatusOr<std::string> AddToken(const std::filesystem::path& file,
                                     const TokenRequest& request) {
  ASSIGN_OR_RETURN(std::string token, NewToken());
  std::ostringstream line;
  for (const auto& [key, value] :
       {std::pair{"name", request.name}, std::pair{"role", request.role},
        std::pair{"allow", request.allow}, std::pair{"deny", request.deny},
        std::pair{"rate", request.rate}}) {
    if (value.empty()) continue;
    Grant checked;
    RETURN_IF_ERROR(Set(checked, key, value));
    line << key << '=';
    value.find_first_of(" \"\\\n") == value.npos ? line << value : line << std::quoted(value);
    line << ' ';
  }
  line << "sha256=" << Sha256Hex(token) << '\n';
  RETURN_IF_ERROR(ParseLine(line.str()).status());

  absl::StatusOr<std::string> before = ReadCredentialFile(file);
  if (absl::IsNotFound(before.status())) before = "";
  RETURN_IF_ERROR(before.status());
  const std::string added = (before->empty() || before->ends_with('\n') ? "" : "\n") + line.str();
  RETURN_IF_ERROR(About(file.string(), ParseAccessFile(*before + added).status()));
  RETURN_IF_ERROR(Append(file, added));
  return token;
}

}  // namespace noflip
