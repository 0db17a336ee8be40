#pragma once

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace noflip {

// A Precompiled normalizer's table that turns "A" into "ab", and drops "B".
inline std::string TinyReplacementTable() {
  constexpr uint32_t kLeafFourAway = 4 << 10 | 0x100;
  std::array<uint32_t, 1 + 0x48> units = {0x48 * 4};
  units[1 + 'A'] = kLeafFourAway | 'A';
  units[1 + 'B'] = kLeafFourAway | 'B';
  units[1 + ('A' ^ 4)] = 0x80000000;
  units[1 + ('B' ^ 4)] = 0x80000002;
  std::string table(sizeof units, '\0');
  std::memcpy(table.data(), units.data(), sizeof units);
  return table.append("ab", 3);
}

// A tokenizer.json of each kind. Between them they have every component.
inline std::vector<std::string> TinyTokenizerFiles() {
  return {
      R"({"normalizer": {"type": "BertNormalizer", "lowercase": true, "strip_accents": null},
"pre_tokenizer": {"type": "BertPreTokenizer"},
"model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##",
 "max_input_chars_per_word": 9, "vocab": {"?": 0, "a": 3, "##a": 4, "##b": 5, "e": 6, "北": 7}},
"added_tokens": [{"id": 8, "content": "Ab", "single_word": true, "normalized": true}],
"post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}})",
      R"({"normalizer": {"type": "NFC"},
"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": true, "use_regex": true},
"model": {"type": "BPE", "unk_token": "?", "fuse_unk": true, "merges": ["Ġ a", ["Ġa", "b"]],
 "vocab": {"?": 0, "a": 3, "b": 4, "Ġ": 5, "Ġa": 6, "Ġab": 7, "Ã": 8}},
"added_tokens": [{"id": 9, "content": "<mask>", "lstrip": true, "rstrip": true, "special": true}],
"post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}})",
      absl::StrCat(R"({"normalizer": {"type": "Sequence", "normalizers": [
 {"type": "Precompiled", "precompiled_charsmap": ")",
                   absl::Base64Escape(TinyReplacementTable()), R"("},
 {"type": "NFKD"}, {"type": "Lowercase"}, {"type": "Strip", "strip_left": false},
 {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"},
 {"type": "Replace", "pattern": {"String": "!"}, "content": ""}]},
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
 {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}]},
"model": {"type": "Unigram", "unk_id": 0,
 "vocab": [["?", 0], ["<s>", 0], ["</s>", 0], ["▁", -2], ["a", -3], ["▁ab", -4.5], ["b", -3]]},
"post_processor": {"type": "TemplateProcessing", "special_tokens": {"s": {"ids": [1]}}, "single": [
 {"SpecialToken": {"id": "s", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}},
 {"SpecialToken": {"id": "s", "type_id": 0}}]}})")};
}

}  // namespace noflip
