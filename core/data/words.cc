#include "core/data/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

// Each byte of invalid UTF-8 is one letter, as it is to the tokenizers.
std::u32string LettersOf(std::string_view text) {
  std::u32string letters;
  while (!text.empty()) {
    utf8proc_int32_t letter = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letter);
    letters += size > 0 ? static_cast<char32_t>(letter) : U'\ufffd';
    text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  }
  return letters;
}

utf8proc_category_t CategoryOf(char32_t letter) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(letter));
}

bool IsSpace(char32_t letter) {
  const utf8proc_category_t category = CategoryOf(letter);
  return (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP) ||
         category == UTF8PROC_CATEGORY_CC;
}

bool InOneWord(char32_t left, char32_t right) {
  const auto alphabetic = [](char32_t letter) {
    return CategoryOf(letter) >= UTF8PROC_CATEGORY_LU && CategoryOf(letter) <= UTF8PROC_CATEGORY_ME;
  };
  const auto digit = [](char32_t letter) { return CategoryOf(letter) == UTF8PROC_CATEGORY_ND; };
  return (alphabetic(left) && alphabetic(right)) || (digit(left) && digit(right));
}

// A text without its spaces, with the original position of each letter.
struct SpacelessText {
  SpacelessText(std::u32string_view text, bool lower_case) {
    for (int32_t place = 0; place < std::ssize(text); ++place) {
      if (IsSpace(text[place])) continue;
      const auto letter = static_cast<utf8proc_int32_t>(text[place]);
      letters += static_cast<char32_t>(lower_case ? utf8proc_tolower(letter) : letter);
      places.push_back(place);
    }
  }

  bool IsEdge(size_t at) const {
    return at == 0 || at == letters.size() || places[at] != places[at - 1] + 1 ||
           !InOneWord(letters[at - 1], letters[at]);
  }

  // Returns the start of the last occurrence of `words` that ends at or before `limit`.
  size_t Find(const std::u32string& words, size_t limit, bool whole) const {
    const std::u32string_view prefix = std::u32string_view(letters).substr(0, limit);
    size_t at = words.empty() ? prefix.npos : prefix.rfind(words);
    while (whole && at != prefix.npos && !(IsEdge(at) && IsEdge(at + words.size()))) {
      at = at == 0 ? prefix.npos : prefix.rfind(words, at - 1);
    }
    return at;
  }

  std::u32string letters;
  std::vector<int32_t> places;
};

// Sets the positions of the slots, last slot first. Returns a slot that was not found, or null.
const Node* Locate(std::u32string_view letters, bool lower_case, bool whole, Tree& tree) {
  const SpacelessText text(letters, lower_case);
  size_t limit = text.letters.size();
  for (Node& slot : std::views::reverse(tree)) {
    if (slot.words.empty()) continue;
    const std::u32string words = SpacelessText(LettersOf(slot.words), lower_case).letters;
    limit = text.Find(words, limit, whole);
    if (limit == std::u32string::npos) return &slot;
    slot.begin = text.places[limit];
    slot.end = text.places[limit + words.size() - 1] + 1;
  }
  return nullptr;
}

}  // namespace

Words::Words(std::string_view text) : letters_(LettersOf(text)) {}

bool Words::Blank(int32_t begin, int32_t end) const {
  return begin >= end || end > std::ssize(letters_) ||
         std::all_of(letters_.begin() + begin, letters_.begin() + end, IsSpace);
}

void Words::Fill(Node& slot, int32_t begin, int32_t end) const {
  while (IsSpace(letters_[begin])) ++begin;
  while (IsSpace(letters_[end - 1])) --end;
  slot.begin = begin;
  slot.end = end;
  slot.words.clear();
  for (int32_t place = begin; place < end; ++place) {
    if (IsSpace(letters_[place]) && IsSpace(letters_[place - 1])) continue;
    const char32_t letter = IsSpace(letters_[place]) ? U' ' : letters_[place];
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(letter), bytes.data());
    slot.words.append(bytes.begin(), bytes.begin() + size);
  }
}

absl::Status Words::Place(Tree& tree) const {
  const Node* missing = nullptr;
  for (const bool whole : {true, false}) {
    for (const bool lower_case : {false, true}) {
      missing = Locate(letters_, lower_case, whole, tree);
      if (missing != nullptr) continue;
      for (Node& slot : tree) {
        if (!slot.words.empty()) Fill(slot, slot.begin, slot.end);
      }
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the words ", Quoted(missing->words), " of ", Quoted(missing->label),
                   " are not in the text; slots quote the text, in its order"));
}

}  // namespace noflip
