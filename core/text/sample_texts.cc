#include "core/text/sample_texts.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/text/text.h"

namespace noflip {

std::vector<std::string> SampleTexts(std::span<const std::string> added_tokens) {
  std::vector<std::string> texts = {"Wake me at 7:30, it's late!",
                                    " the",
                                    "the ",
                                    "the  day",
                                    "the\tday\n",
                                    "Cafe\u0301 café",
                                    "北京 a中b"};
  for (const std::string& token : added_tokens) {
    texts.push_back(absl::StrCat("the ", token, " day"));
    texts.push_back(absl::StrCat("the", token, "day"));
    texts.push_back(absl::AsciiStrToLower(token));
    texts.push_back(absl::AsciiStrToUpper(token));
  }
  // Every character of the basic plane, each in a word of its own so that none hides another.
  constexpr char32_t kCharactersPerText = 8;
  for (char32_t first = 0; first < 0x10000; first += kCharactersPerText) {
    if (first >= 0xD800 && first < 0xE000) continue;  // Surrogates are not characters.
    std::u32string words;
    for (char32_t c = first; c < first + kCharactersPerText; ++c) words += {U'a', c, U'a', U' '};
    texts.push_back(EncodeUtf8(words));
  }
  return texts;
}

}  // namespace noflip
