#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/encoding.h"

namespace noflip {

// A range of a Text, which must outlive the view.
struct TextView {
  std::u32string_view chars;
  std::span<const Span> origins;

  size_t size() const { return chars.size(); }
  TextView Slice(size_t begin, size_t end) const {
    return {chars.substr(begin, end - begin), origins.subspan(begin, end - begin)};
  }
  // Returns the part of the input that the characters from `begin` up to `end` came from. The range
  // must not be empty.
  Span Origin(size_t begin, size_t end) const {
    return {origins[begin].begin, origins[end - 1].end};
  }
};

// One character of a rewritten text. If `change` is 1, the character is inserted, and takes the
// origin of the last one consumed. Otherwise it replaces the next character, and `-change` more are
// dropped.
struct Edit {
  char32_t letter;
  int change;
};

// A text during tokenization: code points, each with the part of the input that it came from, so
// that tokens can be given offsets after normalization.
struct Text {
  std::u32string chars;
  std::vector<Span> origins;

  static Text FromUtf8(std::string_view utf8);
  static Text CopyOf(TextView view);

  TextView view() const { return {chars, origins}; }

  void Append(char32_t letter, Span origin) {
    chars.push_back(letter);
    origins.push_back(origin);
  }
  void Append(TextView view);

  // Replaces the whole text by `edits`.
  void Rewrite(std::span<const Edit> edits);

  void RemoveIf(bool (*unwanted)(char32_t));
};

// Each byte of invalid UTF-8 becomes U+FFFD.
std::u32string DecodeUtf8(std::string_view utf8);
std::string EncodeUtf8(std::u32string_view chars);

}  // namespace noflip
