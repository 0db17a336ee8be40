#include "core/text/resolve.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/json_object.h"
#include "core/text/resolve_added_tokens.h"
#include "core/text/tokenizer_classes.h"
#include "core/text/tokenizer_parts.h"
#include "core/text/tokenizer_settings.h"

namespace noflip {
namespace {

using nlohmann::json;

// Parses the folder's tokenizer.json or, if there is none, builds a partial one from vocab.txt.
absl::StatusOr<json> ParseTokenizerFile(const Files& files) {
  if (const auto file = files.find("tokenizer.json"); file != files.end()) {
    absl::StatusOr<json> tokenizer = ParseShallowObject(file->second.view());
    RETURN_IF_ERROR(About(file->first, tokenizer.status()));
    return tokenizer;
  }
  const auto file = files.find("vocab.txt");
  if (file == files.end()) {
    return Refuse("no tokenizer.json or vocab.txt; add one with transformers'",
                  " AutoTokenizer.from_pretrained(...).save_pretrained(FOLDER)");
  }
  const std::string_view text = file->second.view();
  if (!IsValidUtf8(text)) return Refuse("vocab.txt is truncated or not UTF-8; copy it again");
  json tokenizer = {{"version", "1.0"}};
  json& vocabulary = tokenizer["model"]["vocab"];
  uint32_t id = 0;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    vocabulary[std::string(absl::StripTrailingAsciiWhitespace(line))] = id++;
  }
  return tokenizer;
}

// Older files do not name the type.
std::string SubwordModelType(const json& model) {
  if (model.contains("type")) return model.at("type").get<std::string>();
  if (FieldOf(model, "vocab").is_array()) return "Unigram";
  return model.contains("merges") ? "BPE" : "WordPiece";
}

absl::StatusOr<const TokenizerClass*> ChooseClass(const json& settings, const json& tokenizer,
                                                  bool has_json, const TokenizerContext& context) {
  const json& named = FieldOf(settings, "tokenizer_class");
  const std::string name = IsTruthy(named) ? named.get<std::string>() : context.tokenizer_class;
  const TokenizerClass* found = FindTokenizerClass(name);
  const std::string model = SubwordModelType(FieldOf(tokenizer, "model"));
  const bool fits = found != nullptr && found->model == model;
  if (!has_json) {
    // Other tokenizers have a vocab.txt too, and split words by rules that are not in the folder.
    const json& words = FieldOf(settings, "word_tokenizer_type");
    if (fits && (words.is_null() || words == "basic")) return found;
    return Refuse("vocab.txt: it is for the tokenizer ",
                  Quoted(fits ? words.get<std::string>() : name),
                  ", which is not supported; use a model that has a tokenizer.json");
  }
  if (fits || (found != nullptr && found->is_generic())) return found;
  if (context.is_base) return FindTokenizerClass(kGenericTokenizer);
  return Refuse("the tokenizer_class ", Quoted(name),
                found == nullptr ? " is not supported"
                                 : " cannot read the " + Quoted(model) + " model in tokenizer.json",
                "; if the model was trained with tokenizer.json as it is, set tokenizer_class to ",
                kGenericTokenizer, " in tokenizer_config.json");
}

// Returns the class's own settings and the special tokens, with defaults for those not given.
json WithClassDefaults(const TokenizerClass& chosen, const json& given, const json& tokenizer) {
  json settings = json::parse(chosen.defaults);
  for (const auto& [key, value] : settings.items()) {
    if (!FieldOf(given, key).is_null()) value = given.at(key);
  }
  if (const json& padding = FieldOf(tokenizer, "padding"); padding.contains("pad_token")) {
    settings.emplace("pad_token", padding.at("pad_token"));
  }
  // An explicit null removes a default token.
  for (const char* role : kTokenRoles) {
    if (given.contains(role)) settings[role] = given.at(role);
  }
  return settings;
}

// The settings that every class has. Of the truncation that is saved in tokenizer.json,
// transformers keeps only the direction.
json SharedSettings(const json& given, const json& tokenizer, int max_tokens) {
  const json& limit =
      FieldOf(given, given.contains("model_max_length") ? "model_max_length" : "max_len");
  const json& side = FieldOf(given, "truncation_side");
  const bool left = side.is_null()
                        ? FieldOf(FieldOf(tokenizer, "truncation"), "direction") == "Left"
                        : side == "left";
  if (!limit.is_null() && limit.get<double>() < max_tokens) max_tokens = limit.get<int>();
  return {{"model_max_length", max_tokens},
          {"truncation_side", left ? "left" : "right"},
          {"split_special_tokens", IsTruthy(FieldOf(given, "split_special_tokens"))},
          {kResolvedKey, true}};
}

absl::StatusOr<Files> ResolveOrThrow(const Files& files, const TokenizerContext& context) {
  ASSIGN_OR_RETURN(json tokenizer, ParseTokenizerFile(files));
  ASSIGN_OR_RETURN(const TokenizerSettings given, ReadTokenizerSettings(files));
  ASSIGN_OR_RETURN(const TokenizerClass* chosen,
                   ChooseClass(given.values, tokenizer, files.contains("tokenizer.json"), context));

  json settings = WithClassDefaults(*chosen, given.values, tokenizer);
  json roles = json::object();
  for (const char* role : kTokenRoles) {
    if (FieldOf(settings, role).is_null()) continue;
    roles[role] = settings[role];
    settings[role] = ContentOf(roles[role]);
  }
  ASSIGN_OR_RETURN(json added, ResolveAddedTokens(tokenizer, given, roles, chosen->is_generic(),
                                                  context.vocabulary));
  tokenizer["added_tokens"] = std::move(added);
  RETURN_IF_ERROR(chosen->rebuild(settings, tokenizer));

  settings.update(SharedSettings(given.values, tokenizer, context.max_tokens));
  if (context.max_length)
    settings["model_max_length"] = std::min(*context.max_length, context.max_tokens);
  settings["tokenizer_class"] = std::string(chosen->name);
  for (const json& token : given.extra_tokens) {
    settings["additional_special_tokens"].push_back(ContentOf(token));
  }
  if (const json& inputs = FieldOf(given.values, "model_input_names"); inputs.is_array()) {
    settings["model_input_names"] = inputs;
  } else if (chosen->is_generic()) {
    // Some versions of transformers would add token_type_ids, which DistilBERT does not take.
    settings["model_input_names"] = json::array({"input_ids", "attention_mask"});
  }
  tokenizer["padding"] = nullptr;
  tokenizer["truncation"] = nullptr;
  return Files{{"tokenizer.json", Bytes(tokenizer.dump() + "\n")},
               {"tokenizer_config.json", Bytes(settings.dump(2) + "\n")}};
}

}  // namespace

absl::StatusOr<Files> ResolveTokenizerFiles(const Files& files, const TokenizerContext& context) {
  try {
    return ResolveOrThrow(files, context);
  } catch (const json::exception& error) {
    return Refuse("tokenizer.json is malformed (", Printable(error.what()),
                  "); save the tokenizer again with save_pretrained");
  }
}

}  // namespace noflip
