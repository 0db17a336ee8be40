#include "core/text/normalizers.h"

#include <utf8proc.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/text/unicode.h"

namespace noflip {
namespace {

bool IsAscii(const Text& text) {
  return std::ranges::all_of(text.chars, [](char32_t letter) { return letter < 0x80; });
}

std::vector<Edit> Decompose(std::u32string_view chars, bool compatibility) {
  std::vector<Edit> edits;
  for (const char32_t letter : chars) {
    for (int change = 0; const char32_t part : Decomposition(letter, compatibility)) {
      edits.push_back({part, std::exchange(change, 1)});
    }
  }
  const auto rank = [](const Edit& edit) { return CombiningClass(edit.letter); };
  for (auto marks = edits.begin(); marks != edits.end();) {
    const auto end = std::ranges::find(marks, edits.end(), 0, rank);
    if (end - marks > 1) std::ranges::stable_sort(marks, end, {}, rank);
    marks = end == marks ? end + 1 : end;
  }
  return edits;
}

std::vector<Edit> Compose(const std::vector<Edit>& decomposed) {
  std::vector<Edit> edits;
  std::optional<size_t> starter;
  for (const Edit& edit : decomposed) {
    const int rank = CombiningClass(edit.letter);
    if (starter && (*starter + 1 == edits.size() || CombiningClass(edits.back().letter) < rank)) {
      Edit& base = edits[*starter];
      if (const auto composed = Composition(base.letter, edit.letter)) {
        base = {*composed, base.change + edit.change - 1};
        continue;
      }
    }
    if (rank == 0) starter = edits.size();
    edits.push_back(edit);
  }
  return edits;
}

}  // namespace

void CleanText(Text& text) {
  text.RemoveIf([](char32_t letter) {
    if (letter == '\t' || letter == '\n' || letter == '\r') return false;
    return letter == U'\uFFFD' || IsControl(letter);
  });
  std::ranges::replace_if(text.chars, IsWhitespace, U' ');
}

void SpaceIdeographs(Text& text) {
  if (IsAscii(text)) return;
  std::vector<Edit> edits;
  for (const char32_t letter : text.chars) {
    if (IsIdeograph(letter)) {
      edits.insert(edits.end(), {{' ', 0}, {letter, 1}, {' ', 1}});
    } else {
      edits.push_back({letter, 0});
    }
  }
  text.Rewrite(edits);
}

void StripAccents(Text& text) {
  if (IsAscii(text)) return;
  text.Rewrite(Decompose(text.chars, /*compatibility=*/false));
  text.RemoveIf(IsNonspacingMark);
}

void Lowercase(Text& text) {
  if (IsAscii(text)) {
    for (char32_t& letter : text.chars) letter = absl::ascii_tolower(letter) & 0x7F;
    return;
  }
  std::vector<Edit> edits;
  for (const char32_t letter : text.chars) {
    edits.push_back({static_cast<char32_t>(utf8proc_tolower(static_cast<int32_t>(letter))), 0});
    if (letter == U'\u0130') edits.push_back({U'\u0307', 1});  // The dotted I keeps its dot.
  }
  text.Rewrite(edits);
}

Normalizer NormalForm(bool compatibility, bool composed) {
  return [=](Text& text) {
    if (IsAscii(text)) return;
    std::vector<Edit> edits = Decompose(text.chars, compatibility);
    if (composed) edits = Compose(edits);
    text.Rewrite(edits);
  };
}

Normalizer Strip(bool left, bool right) {
  return [=](Text& text) {
    size_t begin = 0;
    size_t end = text.chars.size();
    while (left && begin < end && IsWhitespace(text.chars[begin])) ++begin;
    while (right && begin < end && IsWhitespace(text.chars[end - 1])) --end;
    text = Text::CopyOf(text.view().Slice(begin, end));
  };
}

Normalizer Replace(Regex pattern, std::u32string content) {
  return [pattern = std::move(pattern), content = std::move(content)](Text& text) {
    Text result;
    size_t done = 0;
    pattern.ForEachMatch(text.chars, [&](size_t begin, size_t end) {
      result.Append(text.view().Slice(done, begin));
      for (const char32_t letter : content) result.Append(letter, text.origins[end - 1]);
      done = end;
      return true;
    });
    if (done == 0) return;
    result.Append(text.view().Slice(done, text.chars.size()));
    text = std::move(result);
  };
}

}  // namespace noflip
