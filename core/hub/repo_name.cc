#include "core/hub/repo_name.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

bool IsPlainPath(std::string_view text, size_t max_parts) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, '/');
  return parts.size() <= max_parts && std::ranges::all_of(parts, IsPlainName);
}

}  // namespace

absl::StatusOr<RepoName> RepoName::Parse(std::string_view text) {
  const size_t at = text.find('@');
  const std::string_view id = text.substr(0, at);
  const std::string_view revision = at == text.npos ? "main" : text.substr(at + 1);
  if (IsPlainPath(id, 2) && !absl::StrContains(id, "--") && IsPlainPath(revision, 8)) {
    return RepoName(id, revision);
  }
  return Refuse(Quoted(text), " is not the name of a model on the hub; write OWNER/NAME or ",
                "OWNER/NAME@REVISION, as in sentence-transformers/all-MiniLM-L6-v2");
}

std::string RepoName::FolderName() const { return absl::StrReplaceAll(id_, {{"/", "--"}}); }

bool IsPlainName(std::string_view text) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !text.empty() && text.size() <= 96 && is_word(text.front()) && is_word(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_word(c) || c == '-' || c == '.'; });
}

bool IsLowerHex(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace noflip
