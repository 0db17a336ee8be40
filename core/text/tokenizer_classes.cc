#include "core/text/tokenizer_classes.h"

#include <algorithm>
#include <string>

#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/text/json_object.h"
#include "core/text/subwords.h"

namespace noflip {
namespace {

using nlohmann::json;

// Returns the token that has `role`, as the pair of its text and its id.
absl::StatusOr<json> TokenInRole(const char* role, const json& settings, const json& tokenizer) {
  const json& content = settings.at(role);
  for (const json& token : tokenizer.at("added_tokens")) {
    if (token.at("content") == content) return json::array({content, token.at("id")});
  }
  return Refuse("the vocabulary lacks its ", role, " ", content.dump(),
                "; name the right one in tokenizer_config.json");
}

// Builds a TemplateProcessing post-processor. In `pair_template`, "A" and "B" are the two texts,
// "0" is the token `first` and "1" is `last`. The items after a "|" have the type id 1.
json TemplateProcessor(const json& first, const json& last, std::string_view pair_template) {
  const auto items = [&](std::string_view letters) {
    json list = json::array();
    int type_id = 0;
    for (const char letter : letters) {
      if (letter == '|') {
        type_id = 1;
        continue;
      }
      const bool is_text = letter == 'A' || letter == 'B';
      json& item = list.emplace_back()[is_text ? "Sequence" : "SpecialToken"];
      item["id"] = is_text ? json(std::string(1, letter)) : (letter == '0' ? first : last)[0];
      item["type_id"] = type_id;
    }
    return list;
  };
  json processor = {
      {"type", "TemplateProcessing"}, {"single", items("0A1")}, {"pair", items(pair_template)}};
  for (const json& token : {first, last}) {
    processor["special_tokens"][token[0].get<std::string>()] = {
        {"id", token[0]}, {"ids", json::array({token[1]})}, {"tokens", json::array({token[0]})}};
  }
  return processor;
}

// Gives the subword model these options and no others, and keeps its vocabulary.
void ReplaceModelOptions(json& tokenizer, json options) {
  options["vocab"] = std::move(tokenizer["model"]["vocab"]);
  tokenizer["model"] = std::move(options);
}

absl::Status RebuildAsBert(const json& settings, json& tokenizer) {
  ASSIGN_OR_RETURN(const json cls, TokenInRole("cls_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json sep, TokenInRole("sep_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json unknown, TokenInRole("unk_token", settings, tokenizer));
  tokenizer["normalizer"] = {{"type", "BertNormalizer"},
                             {"clean_text", true},
                             {"handle_chinese_chars", settings.at("tokenize_chinese_chars")},
                             {"strip_accents", settings.at("strip_accents")},
                             {"lowercase", settings.at("do_lower_case")}};
  tokenizer["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
  ReplaceModelOptions(tokenizer, {{"type", "WordPiece"},
                                  {"unk_token", unknown[0]},
                                  {"continuing_subword_prefix", "##"},
                                  {"max_input_chars_per_word", kBertMaxWordLength}});
  tokenizer["post_processor"] = TemplateProcessor(cls, sep, "0A1|B1");
  tokenizer["decoder"] = {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}};
  return absl::OkStatus();
}

absl::Status RebuildAsRoberta(const json& settings, json& tokenizer) {
  ASSIGN_OR_RETURN(const json cls, TokenInRole("cls_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json sep, TokenInRole("sep_token", settings, tokenizer));
  const json byte_level = {{"type", "ByteLevel"},
                           {"add_prefix_space", settings.at("add_prefix_space")},
                           {"trim_offsets", true},
                           {"use_regex", true}};
  tokenizer["normalizer"] = nullptr;
  tokenizer["pre_tokenizer"] = byte_level;
  json options = {{"type", "BPE"}, {"continuing_subword_prefix", ""}, {"end_of_word_suffix", ""}};
  options["merges"] = std::move(tokenizer["model"]["merges"]);
  ReplaceModelOptions(tokenizer, std::move(options));
  tokenizer["post_processor"] = {{"type", "RobertaProcessing"},
                                 {"cls", cls},
                                 {"sep", sep},
                                 {"trim_offsets", settings.at("trim_offsets")},
                                 {"add_prefix_space", settings.at("add_prefix_space")}};
  tokenizer["decoder"] = byte_level;
  return absl::OkStatus();
}

// Finds SentencePiece's table of replacements, the only normalizer that XLM-R's class keeps.
json PrecompiledIn(const json& normalizer) {
  if (FieldOf(normalizer, "type") == "Precompiled") return normalizer;
  for (const json& step : FieldOf(normalizer, "normalizers")) {
    if (FieldOf(step, "type") == "Precompiled") return step;
  }
  return nullptr;
}

// Returns the id of the unknown token in a Unigram vocabulary, or else `fallback`.
int64_t UnknownId(const json& settings, const json& tokenizer, int64_t fallback) {
  const json& vocabulary = tokenizer.at("model").at("vocab");
  for (int64_t id = 0; id < std::ssize(vocabulary); ++id) {
    if (vocabulary[id].at(0) == settings.at("unk_token")) return id;
  }
  return fallback;
}

absl::Status RebuildAsXlmRoberta(const json& settings, json& tokenizer) {
  ASSIGN_OR_RETURN(const json bos, TokenInRole("bos_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json eos, TokenInRole("eos_token", settings, tokenizer));
  const json metaspace = {
      {"type", "Metaspace"},
      {"replacement", "▁"},
      {"prepend_scheme", IsTruthy(settings.at("add_prefix_space")) ? "always" : "never"},
      {"split", true}};
  const json whitespace = {{"type", "WhitespaceSplit"}};
  tokenizer["normalizer"] = PrecompiledIn(FieldOf(tokenizer, "normalizer"));
  tokenizer["pre_tokenizer"] = {{"type", "Sequence"},
                                {"pretokenizers", json::array({whitespace, metaspace})}};
  ReplaceModelOptions(tokenizer, {{"type", "Unigram"}, {"unk_id", 3}, {"byte_fallback", false}});
  tokenizer["post_processor"] = TemplateProcessor(bos, eos, "0A11B1");
  tokenizer["decoder"] = metaspace;
  return absl::OkStatus();
}

absl::Status RebuildAsCamembert(const json& settings, json& tokenizer) {
  RETURN_IF_ERROR(RebuildAsXlmRoberta(settings, tokenizer));
  tokenizer["model"]["unk_id"] = UnknownId(settings, tokenizer, 0);
  return absl::OkStatus();
}

absl::Status RebuildAsMpNet(const json& settings, json& tokenizer) {
  RETURN_IF_ERROR(RebuildAsBert(settings, tokenizer));
  ASSIGN_OR_RETURN(const json cls, TokenInRole("cls_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json sep, TokenInRole("sep_token", settings, tokenizer));
  tokenizer["post_processor"] = {{"type", "RobertaProcessing"},
                                 {"cls", cls},
                                 {"sep", sep},
                                 {"trim_offsets", true},
                                 {"add_prefix_space", false}};
  return absl::OkStatus();
}

absl::Status RebuildAsDeberta(const json& settings, json& tokenizer) {
  if (IsTruthy(settings.at("split_by_punct")))
    return Refuse("tokenizer_config.json: split_by_punct is not supported");
  if (!IsTruthy(settings.at("add_prefix_space")))
    return Refuse("tokenizer_config.json: DeBERTa's tokenizer needs add_prefix_space");
  ASSIGN_OR_RETURN(const json cls, TokenInRole("cls_token", settings, tokenizer));
  ASSIGN_OR_RETURN(const json sep, TokenInRole("sep_token", settings, tokenizer));
  const auto to_space = [](const char* pattern) {
    return json{{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", " "}};
  };
  const json strip = {{"type", "Strip"}, {"strip_left", false}, {"strip_right", true}};
  const json table = PrecompiledIn(FieldOf(tokenizer, "normalizer"));
  json steps = table.is_null()
                   ? json::array({to_space(R"(\s{2,}|[\n\r\t])"), json{{"type", "NFC"}}, strip})
                   : json::array({table, strip, to_space(" {2,}")});
  if (IsTruthy(settings.at("do_lower_case")))
    steps.insert(steps.begin(), json{{"type", "Lowercase"}});
  const json metaspace = {
      {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", "always"}, {"split", true}};
  tokenizer["normalizer"] = {{"type", "Sequence"}, {"normalizers", steps}};
  tokenizer["pre_tokenizer"] = metaspace;
  ReplaceModelOptions(tokenizer, {{"type", "Unigram"},
                                  {"unk_id", UnknownId(settings, tokenizer, 1)},
                                  {"byte_fallback", false}});
  tokenizer["post_processor"] = TemplateProcessor(cls, sep, "0A1|B1");
  tokenizer["decoder"] = metaspace;
  return absl::OkStatus();
}

absl::Status KeepComponents(const json& /*settings*/, json& /*tokenizer*/) {
  return absl::OkStatus();
}

constexpr std::string_view kBertDefaults = R"({
  "do_lower_case": true, "strip_accents": null, "tokenize_chinese_chars": true,
  "unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]",
  "mask_token": "[MASK]"})";
constexpr std::string_view kRobertaDefaults = R"({
  "add_prefix_space": false, "trim_offsets": true,
  "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
  "pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>"})";
constexpr std::string_view kXlmRobertaDefaults = R"({
  "add_prefix_space": true,
  "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
  "pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>"})";
constexpr std::string_view kMpNetDefaults = R"({
  "do_lower_case": true, "strip_accents": null, "tokenize_chinese_chars": true,
  "bos_token": "<s>", "eos_token": "</s>", "unk_token": "[UNK]", "sep_token": "</s>",
  "pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>"})";
constexpr std::string_view kDebertaDefaults = R"({
  "do_lower_case": false, "split_by_punct": false, "add_prefix_space": true,
  "bos_token": "[CLS]", "eos_token": "[SEP]", "unk_token": "[UNK]", "sep_token": "[SEP]",
  "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]"})";

constexpr TokenizerClass kTokenizerClasses[] = {
    {"BertTokenizer", "WordPiece", kBertDefaults, RebuildAsBert},
    {"DistilBertTokenizer", "WordPiece", kBertDefaults, RebuildAsBert},
    {"RobertaTokenizer", "BPE", kRobertaDefaults, RebuildAsRoberta},
    {"XLMRobertaTokenizer", "Unigram", kXlmRobertaDefaults, RebuildAsXlmRoberta},
    {"CamembertTokenizer", "Unigram", kXlmRobertaDefaults, RebuildAsCamembert},
    {"MPNetTokenizer", "WordPiece", kMpNetDefaults, RebuildAsMpNet},
    {"DebertaV2Tokenizer", "Unigram", kDebertaDefaults, RebuildAsDeberta},
    {kGenericTokenizer, "", "{}", KeepComponents}};

}  // namespace

const TokenizerClass* FindTokenizerClass(std::string_view name) {
  if (name != kGenericTokenizer) name = absl::StripSuffix(name, "Fast");
  if (name == "TokenizersBackend") name = kGenericTokenizer;
  if (name == "ElectraTokenizer" || name == "MobileBertTokenizer") name = "BertTokenizer";
  const auto* found = std::ranges::find(kTokenizerClasses, name, &TokenizerClass::name);
  return found == std::end(kTokenizerClasses) ? nullptr : found;
}

}  // namespace noflip
