#include "core/text/components.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr size_t kMaxSteps = 64;  // Bounds the work that a tokenizer.json can cause for each text.

absl::Status Unsupported(std::string_view kind, std::string_view name) {
  return Refuse("the ", kind, " ", Quoted(name),
                " is not supported; use a checkpoint that has its family's usual tokenizer");
}

// Returns the components in `node` in order, with every Sequence flattened.
absl::StatusOr<std::vector<JsonNode>> Steps(const JsonNode& node, std::string_view list_field) {
  std::vector<JsonNode> steps;
  for (std::vector<JsonNode> pending = {node}; !pending.empty();) {
    JsonNode next = std::move(pending.back());
    pending.pop_back();
    if (next.is_null()) continue;
    if (next["type"].String() == "Sequence") {
      const std::vector<JsonNode> items = next[list_field].Items();
      pending.insert(pending.end(), items.rbegin(), items.rend());
    } else {
      steps.push_back(std::move(next));
    }
  }
  if (steps.size() <= kMaxSteps) return steps;
  return Refuse("more than ", kMaxSteps, " ", list_field);
}

absl::StatusOr<Normalizer> ReadNormalizer(const JsonNode& node, Vocabulary& vocabulary) {
  const std::string_view type = node["type"].String();
  if (type == "Lowercase") return Lowercase;
  if (type == "NFD" || type == "NFKD" || type == "NFC" || type == "NFKC") {
    return NormalForm(type.starts_with("NFK"), type.ends_with('C'));
  }
  if (type == "Strip") return Strip(node["strip_left"].Bool(true), node["strip_right"].Bool(true));
  if (type == "Replace") {
    const JsonNode literal = node["pattern"]["String"];
    ASSIGN_OR_RETURN(Regex pattern, literal.is_null()
                                        ? Regex::Compile(node["pattern"]["Regex"].String())
                                        : Regex::Literal(literal.String()));
    const std::string_view content = node["content"].String();
    if (content.size() > kMaxReplacementBytes) return Unsupported("long replacement", content);
    vocabulary.AddRule(literal.is_null() ? "regex" : "literal",
                       literal.String(node["pattern"]["Regex"].String("")));
    vocabulary.AddRule("replacement", content);
    return Replace(std::move(pattern), DecodeUtf8(content));
  }
  if (type != "Precompiled") return Unsupported("normalizer", type);
  std::string table;
  if (!absl::Base64Unescape(node["precompiled_charsmap"].String(), &table)) {
    return absl::InvalidArgumentError("the Precompiled normalizer's table is not Base64");
  }
  return Precompiled(table);
}

absl::StatusOr<PreTokenizer> ReadSplitter(const JsonNode& node, const JsonNode& wants_prefix) {
  const std::string_view type = node["type"].String();
  const bool prefix = node["add_prefix_space"].Bool(true);
  if (type == "BertPreTokenizer") return SplitAsBert;
  if (type == "WhitespaceSplit") return SplitAtWhitespace;
  if (type == "ByteLevel")
    return ByteLevel(wants_prefix.Bool(prefix), node["use_regex"].Bool(true));
  if (type != "Metaspace") return Unsupported("pre-tokenizer", type);

  const std::u32string mark = DecodeUtf8(node["replacement"].String());
  if (mark.size() != 1) return Unsupported("Metaspace replacement", EncodeUtf8(mark));
  std::string_view scheme = node["prepend_scheme"].String(prefix ? "always" : "never");
  if (const bool prepends = scheme != "never"; wants_prefix.Bool(prepends) != prepends) {
    scheme = prepends ? "never" : "always";
  }
  const bool split = node["split"].Bool(true);
  if (scheme == "always") return Metaspace(mark[0], Prepend::kAlways, split);
  if (scheme == "first") return Metaspace(mark[0], Prepend::kFirst, split);
  if (scheme == "never") return Metaspace(mark[0], Prepend::kNever, split);
  return Unsupported("prepend_scheme", scheme);
}

absl::StatusOr<SubwordModel> ReadBpe(const JsonNode& node, Vocabulary& vocabulary) {
  if (!node["dropout"].is_null() && node["dropout"].Number() != 0) {
    return Unsupported("BPE option", "dropout");
  }
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!node[affix].String("").empty()) return Unsupported("BPE option", affix);
  }
  for (const JsonNode& merge : node["merges"].Items()) {
    if (!merge.is_string()) {
      const auto [left, right] = merge.Pair();
      vocabulary.merges().emplace_back(left.String(), right.String());
    } else if (!merge.String().starts_with("#version")) {
      vocabulary.merges().push_back(absl::StrSplit(merge.String(), absl::MaxSplits(' ', 1)));
    }
  }
  BpeOptions options = {.fuse_unknown = node["fuse_unk"].Bool(false),
                        .ignore_merges = node["ignore_merges"].Bool(false)};
  if (const std::string_view unknown = node["unk_token"].String(""); !unknown.empty()) {
    ASSIGN_OR_RETURN(options.unknown_id, vocabulary.IdOf(unknown));
    vocabulary.set_unknown_id(options.unknown_id.value_or(0));
  }
  if (options.ignore_merges) vocabulary.AddRule("ignore_merges", "true");
  return Bpe(vocabulary.BuildTrie(), vocabulary.merges(), options);
}

absl::StatusOr<SubwordModel> ReadUnigram(const JsonNode& node, Vocabulary& vocabulary) {
  std::vector<double> scores;
  for (const JsonNode& entry : node["vocab"].Items()) {
    const auto [token, score] = entry.Pair();
    vocabulary.Add(token.String(), static_cast<int32_t>(scores.size()));
    scores.push_back(score.Number());
  }
  const int32_t unknown_id = node["unk_id"].Id();
  if (unknown_id >= std::ssize(scores)) {
    return absl::InvalidArgumentError("unk_id is not in the vocabulary");
  }
  vocabulary.set_unknown_id(unknown_id);
  // SentencePiece's scores are floats, and the digits past those change when a file is saved again.
  const std::vector<float> rounded(scores.begin(), scores.end());
  vocabulary.AddRule(
      "scores", {reinterpret_cast<const char*>(rounded.data()), rounded.size() * sizeof(float)});
  return Unigram(vocabulary.BuildTrie(), std::move(scores), unknown_id);
}

std::vector<PostProcessor::PairItem> ReadPairTemplate(const JsonNode& node) {
  using Item = PostProcessor::PairItem;
  std::vector<Item> items;
  for (const JsonNode& item : node["pair"].Items()) {
    if (const JsonNode text = item["Sequence"]; !text.is_null()) {
      items.push_back({text["id"].String() == "A" ? Item::kFirstText : Item::kSecondText,
                       text["type_id"].Id()});
      continue;
    }
    const JsonNode special = item["SpecialToken"];
    for (const JsonNode& id : node["special_tokens"][special["id"].String()]["ids"].Items())
      items.push_back({id.Id(), special["type_id"].Id()});
  }
  if (items.empty()) items = {{Item::kFirstText}, {Item::kSecondText, 1}};
  return items;
}

absl::StatusOr<PostProcessor> ReadTemplate(const JsonNode& node) {
  PostProcessor post_processor{.pair = ReadPairTemplate(node)};
  int texts = 0;
  for (const JsonNode& item : node["single"].Items()) {
    const JsonNode special = item["SpecialToken"];
    if ((special.is_null() ? item["Sequence"] : special)["type_id"].Id() != 0) {
      return Unsupported("template option", "type_id");
    }
    if (special.is_null()) {
      ++texts;
      continue;
    }
    for (const JsonNode& id : node["special_tokens"][special["id"].String()]["ids"].Items()) {
      (texts == 0 ? post_processor.before : post_processor.after).push_back(id.Id());
    }
  }
  if (texts == 1 && !post_processor.before.empty()) return post_processor;
  return absl::InvalidArgumentError(
      "the post-processor's template must hold the text once, after a special token");
}

}  // namespace

std::vector<Normalizer> ReadBertNormalizers(const JsonNode& node, const JsonNode& settings) {
  const bool lowercase = settings["do_lower_case"].Bool(node["lowercase"].Bool(true));
  const bool strips_by_default =
      settings["do_lower_case"].is_null() ? node["strip_accents"].Bool(lowercase) : lowercase;
  std::vector<Normalizer> normalizers;
  if (node["clean_text"].Bool(true)) normalizers.emplace_back(CleanText);
  if (settings["tokenize_chinese_chars"].Bool(node["handle_chinese_chars"].Bool(true))) {
    normalizers.emplace_back(SpaceIdeographs);
  }
  if (settings["strip_accents"].Bool(strips_by_default)) normalizers.emplace_back(StripAccents);
  if (lowercase) normalizers.emplace_back(Lowercase);
  return normalizers;
}

absl::StatusOr<std::vector<Normalizer>> ReadNormalizers(const JsonNode& node,
                                                        const JsonNode& settings,
                                                        Vocabulary& vocabulary) {
  ASSIGN_OR_RETURN(const std::vector<JsonNode> steps, Steps(node, "normalizers"));
  std::vector<Normalizer> normalizers;
  for (const JsonNode& step : steps) {
    if (step["type"].String() == "BertNormalizer") {
      std::ranges::move(ReadBertNormalizers(step, settings), std::back_inserter(normalizers));
    } else {
      ASSIGN_OR_RETURN(normalizers.emplace_back(), ReadNormalizer(step, vocabulary));
    }
  }
  return normalizers;
}

absl::StatusOr<PreTokenizer> ReadPreTokenizer(const JsonNode& node, const JsonNode& settings) {
  ASSIGN_OR_RETURN(const std::vector<JsonNode> steps, Steps(node, "pretokenizers"));
  if (steps.empty()) return [](TextView text, WordSink sink) { return sink(text); };
  PreTokenizer chain;
  std::set<std::string_view> types;
  for (const JsonNode& step : steps) {
    // A repeated pre-tokenizer could double the text each time, so repeats are refused.
    const std::string_view type = step["type"].String();
    if (!types.insert(type).second) return Unsupported("repeated pre-tokenizer", type);
    ASSIGN_OR_RETURN(PreTokenizer next, ReadSplitter(step, settings["add_prefix_space"]));
    chain = chain ? Chain(std::move(chain), std::move(next)) : std::move(next);
  }
  return chain;
}

absl::StatusOr<SubwordModel> ReadSubwordModel(const JsonNode& node, Vocabulary& vocabulary) {
  // Older files do not name the type.
  const std::string_view type = node["type"].String(node["vocab"].is_array()    ? "Unigram"
                                                    : node["merges"].is_array() ? "BPE"
                                                                                : "WordPiece");
  if (node["byte_fallback"].Bool(false)) return Unsupported("model option", "byte_fallback");
  if (type == "Unigram") return ReadUnigram(node, vocabulary);
  if (type != "BPE" && type != "WordPiece") return Unsupported("model", type);

  for (const auto& [token, id] : node["vocab"].Fields()) vocabulary.Add(token, id.Id());
  if (type == "BPE") return ReadBpe(node, vocabulary);
  ASSIGN_OR_RETURN(const int32_t unknown_id, vocabulary.IdOf(node["unk_token"].String()));
  vocabulary.set_unknown_id(unknown_id);
  const int32_t max_word_length = node["max_input_chars_per_word"].Id();
  if (max_word_length != kBertMaxWordLength) {
    vocabulary.AddRule("max_input_chars_per_word", absl::StrCat(max_word_length));
  }
  return WordPiece(vocabulary.BuildTrie(), DecodeUtf8(node["continuing_subword_prefix"].String()),
                   unknown_id, max_word_length);
}

absl::StatusOr<PostProcessor> ReadPostProcessor(const JsonNode& node) {
  if (node.is_null()) {
    return absl::InvalidArgumentError(
        "no post_processor adds the special token that a classifier reads; save the tokenizer "
        "with transformers' save_pretrained");
  }
  const std::string_view type = node["type"].String();
  if (type == "TemplateProcessing") return ReadTemplate(node);
  const bool roberta = type == "RobertaProcessing";
  if (!roberta && type != "BertProcessing") return Unsupported("post-processor", type);
  PostProcessor post_processor = (roberta ? PostProcessor::AsRoberta : PostProcessor::AsBert)(
      node["cls"].Pair().second.Id(), node["sep"].Pair().second.Id());
  post_processor.trim_offsets = roberta && node["trim_offsets"].Bool(true);
  post_processor.keep_prefix_space = node["add_prefix_space"].Bool(true);
  return post_processor;
}

}  // namespace noflip
