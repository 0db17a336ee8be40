// SentencePiece's table of replacements: a 32-bit size, a double-array trie of that many bytes over
// UTF-8, and the replacements that its leaves point to, each ended by a zero byte.

#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "absl/strings/str_split.h"
#include "core/text/normalizers.h"

namespace noflip {
namespace {

static_assert(std::endian::native == std::endian::little);

// Hugging Face looks up a grapheme as a whole only if it has fewer bytes than this.
constexpr size_t kGraphemeBytes = 6;

size_t GraphemeLength(std::u32string_view chars) {
  if (chars.size() == 1 || (chars[0] != '\r' && chars[0] < 0x80 && chars[1] < 0x80)) return 1;
  utf8proc_int32_t state = 0;
  size_t length = 1;
  while (length < chars.size() &&
         !utf8proc_grapheme_break_stateful(static_cast<int32_t>(chars[length - 1]),
                                           static_cast<int32_t>(chars[length]), &state)) {
    ++length;
  }
  return length;
}

// Adds the edits that put `replacement` in the place of `length` characters.
void AddEdits(std::string_view replacement, size_t length, std::vector<Edit>& edits) {
  const std::u32string chars = DecodeUtf8(replacement);
  for (size_t at = 0; at < chars.size(); ++at) edits.push_back({chars[at], at < length ? 0 : 1});
  if (chars.size() < length && !edits.empty()) {
    edits.back().change -= static_cast<int>(length - chars.size());
  }
}

class ReplacementTable {
 public:
  ReplacementTable(std::string_view trie, std::string_view replacements)
      : units_(trie.size() / sizeof(uint32_t)), replacements_(replacements) {
    std::memcpy(units_.data(), trie.data(), units_.size() * sizeof(uint32_t));
  }

  void operator()(Text& text) const {
    std::vector<Edit> edits;
    edits.reserve(text.chars.size());
    bool changed = false;
    const auto replace = [&](std::u32string_view chars) {
      const std::string utf8 = EncodeUtf8(chars);
      const auto replacement = utf8.size() < kGraphemeBytes ? Find(utf8) : std::nullopt;
      if (!replacement) return false;
      AddEdits(*replacement, chars.size(), edits);
      changed = true;
      return true;
    };
    for (std::u32string_view rest = text.chars; !rest.empty();) {
      const std::u32string_view grapheme = rest.substr(0, GraphemeLength(rest));
      rest.remove_prefix(grapheme.size());
      if (grapheme.size() > 1 && replace(grapheme)) continue;
      for (const char32_t& letter : grapheme) {
        if (!replace({&letter, 1})) edits.push_back({letter, 0});
      }
    }
    if (changed) text.Rewrite(edits);
  }

 private:
  // Returns the replacement for the shortest prefix of `utf8` that has one. The bit fields are
  // those of the darts-clone trie.
  std::optional<std::string_view> Find(std::string_view utf8) const {
    const auto offset = [](uint32_t unit) { return (unit >> 10) << ((unit & 0x200) >> 6); };
    uint32_t node = offset(units_[0]);
    for (const unsigned char byte : utf8) {
      node ^= byte;
      if (byte == 0 || node >= units_.size() || (units_[node] & 0x800000FF) != byte) break;
      const bool has_leaf = (units_[node] & 0x100) != 0;
      node ^= offset(units_[node]);
      if (!has_leaf || node >= units_.size()) continue;
      const size_t start = std::min<size_t>(units_[node] & 0x7FFFFFFF, replacements_.size());
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace

absl::StatusOr<Normalizer> Precompiled(std::string_view table) {
  uint32_t size = 0;
  if (table.size() >= sizeof size) {
    std::memcpy(&size, table.data(), sizeof size);
    table.remove_prefix(sizeof size);
  }
  if (size < sizeof size || size > table.size()) {
    return absl::InvalidArgumentError("the Precompiled normalizer's table is cut short");
  }
  for (const std::string_view replacement : absl::StrSplit(table.substr(size), '\0')) {
    if (replacement.size() <= kMaxReplacementBytes) continue;
    return absl::InvalidArgumentError("the Precompiled normalizer's table has too long an entry");
  }
  return ReplacementTable(table.substr(0, size), table.substr(size));
}

}  // namespace noflip
