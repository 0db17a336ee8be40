#include "core/base/text_pair.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace noflip {
namespace {

constexpr std::string_view kPairSeparator = "\xef\xb7\x90";

std::string WithoutSeparator(std::string_view text) {
  return absl::StrReplaceAll(text, {{kPairSeparator, "\xef\xb7\x91"}});
}

}  // namespace

std::string JoinPair(std::string_view text, std::string_view text_pair) {
  if (text_pair.empty()) return WithoutSeparator(text);
  return absl::StrCat(WithoutSeparator(text), kPairSeparator, WithoutSeparator(text_pair));
}

std::pair<std::string_view, std::string_view> SplitPair(std::string_view joined) {
  const size_t at = joined.find(kPairSeparator);
  if (at == std::string_view::npos) return {joined, ""};
  return {joined.substr(0, at), joined.substr(at + kPairSeparator.size())};
}

}  // namespace noflip
