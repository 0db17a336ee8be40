#include "core/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/ascii.h"

namespace noflip {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

// The ranges in which Unicode 17 gives characters a property that they lack in Hugging Face's
// tables. tests/text/test_tokenizers.py compares every assigned character.
constexpr auto kLaterPunctuation = std::to_array<Range>({{0x61D, 0x61D},
                                                         {0x9FD, 0xA76},
                                                         {0xC77, 0xC84},
                                                         {0x1B4E, 0x1B4F},
                                                         {0x1B7D, 0x1B7F},
                                                         {0x2E43, 0x2E5D},
                                                         {0x10D6E, 0x10F89},
                                                         {0x113D4, 0x1145D},
                                                         {0x11660, 0x116B9},
                                                         {0x1183B, 0x11FFF},
                                                         {0x12FF1, 0x12FF2},
                                                         {0x16D6D, 0x16FE2},
                                                         {0x1E5FF, 0x1E95F}});
constexpr auto kLaterControls = std::to_array<Range>({{0x890, 0x8E2}, {0x110CD, 0x1343F}});
constexpr auto kLaterMarks = std::to_array<Range>(
    {{0x7FD, 0x7FD},     {0x897, 0x8E1},     {0x9FE, 0x9FE},     {0xAFA, 0xAFF},
     {0xB55, 0xB55},     {0xC04, 0xC3C},     {0xD00, 0xD00},     {0xD3B, 0xD3C},
     {0xD81, 0xD81},     {0xEBA, 0xEBA},     {0xECE, 0xECE},     {0x180F, 0x1886},
     {0x1ABF, 0x1AEB},   {0x1DF6, 0x1DFB},   {0xA82C, 0xA82C},   {0xA8C5, 0xA8C5},
     {0xA8FF, 0xA8FF},   {0xA9BD, 0xA9BD},   {0x10D24, 0x10F85}, {0x11070, 0x11074},
     {0x110C2, 0x110C2}, {0x111C9, 0x111C9}, {0x111CF, 0x111CF}, {0x1123E, 0x11241},
     {0x1133B, 0x1133B}, {0x113BB, 0x1145E}, {0x1182F, 0x1612F}, {0x16F4F, 0x16F4F},
     {0x16FE4, 0x16FE4}, {0x1CF00, 0x1CF46}, {0x1E000, 0x1E6F5}, {0x1E944, 0x1E94A}});
constexpr auto kLaterNormalForms = std::to_array<Range>(
    {{0x7FD, 0x7FD},     {0x897, 0x8D3},     {0x9FE, 0x9FE},     {0xC3C, 0xC3C},
     {0xD3B, 0xD3C},     {0xEBA, 0xEBA},     {0x1715, 0x1715},   {0x1ABF, 0x1AEB},
     {0x1DF6, 0x1DFA},   {0x32FF, 0x32FF},   {0xA7F1, 0xA7F4},   {0xA82C, 0xA82C},
     {0xAB69, 0xAB69},   {0x105C9, 0x107BA}, {0x10D24, 0x10F85}, {0x11070, 0x11070},
     {0x1133B, 0x1133B}, {0x11383, 0x113D0}, {0x1145E, 0x1145E}, {0x11839, 0x11A99},
     {0x11D42, 0x1612F}, {0x16D68, 0x16FF1}, {0x1CCD6, 0x1CCF9}, {0x1E030, 0x1E6F5},
     {0x1F16C, 0x1F16C}, {0x1FBF0, 0x1FBF9}});

constexpr auto kIdeographs = std::to_array<Range>({{0x3400, 0x4DBF},
                                                   {0x4E00, 0x9FFF},
                                                   {0xF900, 0xFAFF},
                                                   {0x20000, 0x2A6DF},
                                                   {0x2A700, 0x2B81F},
                                                   {0x2B920, 0x2CEAF},
                                                   {0x2F800, 0x2FA1F}});

// Circled and squared letters, which are symbols by category but count as alphabetic.
constexpr auto kEnclosedLetters = std::to_array<Range>(
    {{0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}});

bool IsIn(std::span<const Range> sorted, char32_t letter) {
  const auto range = std::ranges::lower_bound(sorted, letter, {}, &Range::last);
  return range != sorted.end() && range->first <= letter;
}

const utf8proc_property_t& PropertiesOf(char32_t letter) {
  return *utf8proc_get_property(static_cast<utf8proc_int32_t>(letter));
}

bool HasCategory(char32_t letter, utf8proc_category_t first, utf8proc_category_t last) {
  const int category = PropertiesOf(letter).category;
  return category >= first && category <= last;
}

}  // namespace

bool IsWhitespace(char32_t letter) {
  if (letter < 0x80) return absl::ascii_isspace(letter);
  return letter == 0x85 || HasCategory(letter, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool IsPunctuation(char32_t letter) {
  if (letter < 0x80) return absl::ascii_ispunct(letter);
  if (letter == 0x166D || letter == 0x111C9) return true;  // Unicode has since reclassified these.
  return HasCategory(letter, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO) &&
         !IsIn(kLaterPunctuation, letter);
}

bool IsControl(char32_t letter) {
  if (letter < 0x80) return absl::ascii_iscntrl(letter);
  return HasCategory(letter, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) &&
         !IsIn(kLaterControls, letter);
}

bool IsNonspacingMark(char32_t letter) {
  if (letter < 0x300) return false;
  if (letter == 0x1734 || letter == 0x1171E) return true;  // Unicode has since reclassified these.
  return PropertiesOf(letter).category == UTF8PROC_CATEGORY_MN && !IsIn(kLaterMarks, letter);
}

bool IsWordCharacter(char32_t letter) {
  return HasCategory(letter, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         PropertiesOf(letter).category == UTF8PROC_CATEGORY_PC || letter == 0x200C ||
         letter == 0x200D || IsIn(kEnclosedLetters, letter);
}

bool IsIdeograph(char32_t letter) {
  return letter >= kIdeographs.front().first && IsIn(kIdeographs, letter);
}

int CombiningClass(char32_t letter) {
  const int rank = PropertiesOf(letter).combining_class;
  return rank == 0 || IsIn(kLaterNormalForms, letter) ? 0 : rank;
}

std::u32string Decomposition(char32_t letter, bool compatibility) {
  if (letter < 0x80 || IsIn(kLaterNormalForms, letter)) return {letter};
  std::array<utf8proc_int32_t, 18> parts{};  // The longest decomposition, of U+FDFA, has 18.
  const auto options = static_cast<utf8proc_option_t>(
      compatibility ? UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT : UTF8PROC_DECOMPOSE);
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(letter), parts.data(),
                                             parts.size(), options, nullptr);
  if (count < 1 || count > std::ssize(parts)) return {letter};
  return {parts.begin(), parts.begin() + count};
}

std::optional<char32_t> Composition(char32_t first, char32_t second) {
  std::array pair = {static_cast<utf8proc_int32_t>(first), static_cast<utf8proc_int32_t>(second)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(pair.data(), pair.size(), options) != 1) return std::nullopt;
  if (IsIn(kLaterNormalForms, pair[0])) return std::nullopt;
  return pair[0];
}

}  // namespace noflip
