#include "core/text/tokenizer_parts.h"

#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/components.h"
#include "core/text/tokenizer_classes.h"

namespace noflip {
namespace {

// No real normalizer makes a text this many times as long, but a chain of replacements could.
constexpr size_t kMaxNormalizedGrowth = 32;

// `entry` holds the added token's flags, or is null.
void ReadAddedToken(std::string_view content, int32_t id, const JsonNode& entry, bool special,
                    Vocabulary& vocabulary, TokenizerParts& parts) {
  special = entry["special"].Bool(special);
  const AddedToken token = {.id = id,
                            .left_strip = entry["lstrip"].Bool(false),
                            .right_strip = entry["rstrip"].Bool(false),
                            .single_word = entry["single_word"].Bool(false),
                            .as_text = special && parts.splits_special_tokens};
  const bool normalized = entry["normalized"].Bool(!special);
  vocabulary.RegisterAddedToken(content, token, normalized, parts);
}

// Returns the settings that override tokenizer.json. The generic class has none.
JsonNode OverridingSettings(const JsonNode& config) {
  const TokenizerClass* found = FindTokenizerClass(config["tokenizer_class"].String(""));
  return found != nullptr && found->is_generic() ? JsonNode() : config;
}

// Whether transformers passes token_type_ids to the model. The other classes that do not, such as
// RoBERTa's, have only the type 0 in their templates.
bool GivesTokenTypes(const JsonNode& config) {
  if (const JsonNode names = config["model_input_names"]; !names.is_null()) {
    return std::ranges::any_of(
        names.Items(), [](const JsonNode& name) { return name.String() == "token_type_ids"; });
  }
  return !config["tokenizer_class"].String("").starts_with("DistilBert");
}

absl::StatusOr<TokenizerParts> ReadTokenizerJson(std::string_view text, const JsonNode& config) {
  ASSIGN_OR_RETURN(const JsonNode root, JsonNode::Parse(text));
  const JsonNode settings = OverridingSettings(config);
  TokenizerParts parts;
  if (config[kResolvedKey].Bool(false)) {
    parts.max_length = config["model_max_length"].Id();
    parts.truncates_left = config["truncation_side"].String() == "left";
    parts.splits_special_tokens = config["split_special_tokens"].Bool(false);
  }
  Vocabulary vocabulary;
  ASSIGN_OR_RETURN(parts.normalizers, ReadNormalizers(root["normalizer"], settings, vocabulary));
  ASSIGN_OR_RETURN(parts.pre_tokenizer, ReadPreTokenizer(root["pre_tokenizer"], settings));
  ASSIGN_OR_RETURN(parts.model, ReadSubwordModel(root["model"], vocabulary));
  ASSIGN_OR_RETURN(parts.post_processor, ReadPostProcessor(root["post_processor"]));
  parts.gives_token_types = GivesTokenTypes(config);
  parts.marks_continuations = !root["model"]["continuing_subword_prefix"].String("").empty();
  for (const JsonNode& entry : root["added_tokens"].Items()) {
    ReadAddedToken(entry["content"].String(), entry["id"].Id(), entry, /*special=*/false,
                   vocabulary, parts);
  }
  vocabulary.Summarize(parts);
  return parts;
}

// Returns null if there is no such file.
absl::StatusOr<JsonNode> ReadSettings(const Files& files, std::string_view name) {
  const auto file = files.find(name);
  if (file == files.end()) return JsonNode();
  absl::StatusOr<JsonNode> settings = JsonNode::Parse(file->second.view());
  RETURN_IF_ERROR(About(name, settings.status()));
  return settings;
}

// Returns null for settings that do not parse, because Python may write Infinity, which is not
// JSON.
JsonNode SettingsBesideJson(const Files& files) {
  return ReadSettings(files, "tokenizer_config.json").value_or(JsonNode());
}

// Other tokenizers have a vocab.txt too, and split words by rules that are not in the folder.
absl::Status CheckSplitsAsBert(const JsonNode& settings) {
  const std::string_view name = settings["tokenizer_class"].String("BertTokenizer");
  const std::string_view words = settings["word_tokenizer_type"].String("basic");
  const TokenizerClass* found = FindTokenizerClass(name);
  const bool known = found != nullptr && found->model == "WordPiece";
  if (known && words == "basic") return absl::OkStatus();
  return Refuse("it is for the tokenizer ", Quoted(known ? words : name),
                ", which is not supported; use a model that has a tokenizer.json");
}

Vocabulary ReadTokenLines(std::string_view text) {
  std::map<std::string_view, int32_t> ids;  // A repeated token has the id of its last line.
  int32_t line_number = 0;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    ids[absl::StripSuffix(line, "\r")] = line_number++;
  }
  Vocabulary vocabulary;
  for (const auto& [token, id] : ids) vocabulary.Add(token, id);
  return vocabulary;
}

absl::StatusOr<TokenizerParts> ReadVocabTxt(std::string_view text, const Files& files) {
  ASSIGN_OR_RETURN(const JsonNode config, ReadSettings(files, "tokenizer_config.json"));
  RETURN_IF_ERROR(CheckSplitsAsBert(config));
  ASSIGN_OR_RETURN(const JsonNode specials, ReadSettings(files, "special_tokens_map.json"));
  ASSIGN_OR_RETURN(const JsonNode added, ReadSettings(files, "added_tokens.json"));
  TokenizerParts parts = {.normalizers = ReadBertNormalizers(JsonNode(), config),
                          .pre_tokenizer = SplitAsBert};
  Vocabulary vocabulary = ReadTokenLines(text);
  Trie subwords = vocabulary.BuildTrie();

  for (const auto& [content, id] : added.Fields()) {
    ReadAddedToken(content, id.Id(), JsonNode(), /*special=*/false, vocabulary, parts);
  }
  for (const auto& [number, entry] : config["added_tokens_decoder"].Fields()) {
    int32_t id = 0;
    if (!absl::SimpleAtoi(number, &id) || id < 0) {
      return absl::InvalidArgumentError("a key of added_tokens_decoder is not an id");
    }
    ReadAddedToken(entry["content"].String(), id, entry, /*special=*/false, vocabulary, parts);
  }
  std::map<std::string_view, int32_t> ids;
  for (const auto& [role, usual] : {std::pair("unk_token", "[UNK]"),
                                    {"cls_token", "[CLS]"},
                                    {"sep_token", "[SEP]"},
                                    {"pad_token", "[PAD]"},
                                    {"mask_token", "[MASK]"}}) {
    const JsonNode named = specials[role].is_null() ? config[role] : specials[role];
    const JsonNode entry = named.is_string() ? JsonNode() : named;
    const auto content = named.is_string() ? named.String() : entry["content"].String(usual);
    const absl::StatusOr<int32_t> id = vocabulary.IdOf(content);
    if (!id.ok()) continue;
    ids[role] = *id;
    ReadAddedToken(content, *id, entry, /*special=*/true, vocabulary, parts);
  }
  for (const char* role : {"unk_token", "cls_token", "sep_token"}) {
    if (!ids.contains(role)) return Refuse("lacks its ", role);
  }
  parts.model = WordPiece(std::move(subwords), U"##", ids["unk_token"], kBertMaxWordLength);
  vocabulary.set_unknown_id(ids["unk_token"]);
  parts.post_processor = PostProcessor::AsBert(ids["cls_token"], ids["sep_token"]);
  vocabulary.Summarize(parts);
  return parts;
}

}  // namespace

void TokenizerParts::Normalize(Text& text) const {
  const size_t most = kMaxNormalizedGrowth * text.chars.size();
  for (const Normalizer& normalizer : normalizers) {
    normalizer(text);
    if (text.chars.size() > most) text = Text::CopyOf(text.view().Slice(0, most));
  }
}

absl::StatusOr<TokenizerParts> ReadTokenizerFiles(const Files& files) {
  const bool has_json = files.contains("tokenizer.json");
  const auto file = files.find(has_json ? "tokenizer.json" : "vocab.txt");
  if (file == files.end()) {
    return absl::InvalidArgumentError(
        "no tokenizer.json or vocab.txt; add one with transformers' "
        "AutoTokenizer.from_pretrained(...).save_pretrained(FOLDER)");
  }
  try {
    const std::string_view text = file->second.view();
    auto parts =
        has_json ? ReadTokenizerJson(text, SettingsBesideJson(files)) : ReadVocabTxt(text, files);
    RETURN_IF_ERROR(About(file->first, parts.status()));
    return parts;
  } catch (const JsonNode::Mismatch& mismatch) {
    return About(has_json ? "tokenizer.json" : "the settings beside vocab.txt",
                 absl::InvalidArgumentError(mismatch.what()));
  }
}

}  // namespace noflip
