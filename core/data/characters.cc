#include "core/data/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <span>

namespace noflip {
namespace {

bool IsSpaceCode(int32_t code) {
  return (code >= '\t' && code <= '\r') || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

// Letters without case are left out, since their scripts often put no space between words.
bool JoinsWord(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
         category == UTF8PROC_CATEGORY_ND;
}

}  // namespace

Characters::Characters(std::string_view text) : text_(text) {
  for (size_t at = 0; at < text.size();) {
    int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(&text[at]),
                                         static_cast<utf8proc_ssize_t>(text.size() - at), &code);
    codes_.push_back(length > 0 ? code : 0xfffd);
    starts_.push_back(at);
    at += length > 0 ? length : 1;
  }
  starts_.push_back(text.size());
}

std::string_view Characters::Slice(int32_t begin, int32_t end) const {
  end = std::clamp(end, 0, size());
  begin = std::clamp(begin, 0, end);
  return text_.substr(starts_[begin], starts_[end] - starts_[begin]);
}

Characters::Range Characters::WithoutOuterSpaces(int32_t begin, int32_t end) const {
  end = std::clamp(end, 0, size());
  begin = std::clamp(begin, 0, end);
  while (begin < end && IsSpaceCode(codes_[begin])) ++begin;
  while (begin < end && IsSpaceCode(codes_[end - 1])) --end;
  return {begin, end};
}

bool Characters::SplitsWord(int32_t at) const {
  return at > 0 && at < size() && JoinsWord(codes_[at - 1]) && JoinsWord(codes_[at]);
}

std::vector<Characters::Range> Characters::Find(std::string_view words) const {
  const Characters wanted(words);
  std::vector<Range> found;
  for (int32_t begin = 0, end = wanted.size(); begin < end && end <= size(); ++begin, ++end) {
    if (std::ranges::equal(std::span(codes_).subspan(begin, end - begin), wanted.codes_, {},
                           utf8proc_tolower, utf8proc_tolower) &&
        !SplitsWord(begin) && !SplitsWord(end)) {
      found.emplace_back(begin, end);
    }
  }
  return found;
}

}  // namespace noflip
