#include "core/text/resolve_added_tokens.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

// Returns a token with all of its flags spelled out. A token given as a string is special.
json WithAllFlags(const json& token, bool has_role = false) {
  const bool special = token.is_string() || has_role || IsTruthy(FieldOf(token, "special"));
  const json& normalized = FieldOf(token, "normalized");
  json entry;
  entry["content"] = ContentOf(token);
  entry["special"] = special;
  entry["normalized"] = normalized.is_null() ? !special : IsTruthy(normalized);
  for (const char* key : {"lstrip", "rstrip", "single_word"}) {
    entry[key] = IsTruthy(FieldOf(token, key));
  }
  return entry;
}

// Numbers added tokens as the tokenizers library does, whatever ids the files state: a token of
// the subword model keeps its id, and any other takes the next free one.
class AddedTokenList {
 public:
  explicit AddedTokenList(const json& vocabulary) : next_id_(std::ssize(vocabulary)) {
    int64_t index = 0;
    for (auto entry = vocabulary.begin(); entry != vocabulary.end(); ++entry) {
      if (vocabulary.is_object()) {
        ids_[entry.key()] = entry->get<int64_t>();
      } else {
        ids_[entry->at(0).get<std::string>()] = index++;
      }
    }
  }

  int64_t next_id() const { return next_id_; }
  bool HasId(const std::string& content) const { return ids_.contains(content); }

  // Returns the flags of an added token, or null if it has not been added.
  json Find(const std::string& content) const {
    const auto found = entries_.find(content);
    return found == entries_.end() ? json() : found->second;
  }

  // Adds a token, or replaces the flags of one that was added before.
  void Add(json entry) {
    const std::string content = ContentOf(entry);
    if (content.empty()) return;
    const int64_t id = ids_.try_emplace(content, next_id_).first->second;
    next_id_ = std::max(next_id_, id + 1);
    // The library never takes a token out of its set of special ones.
    if (IsTruthy(FieldOf(Find(content), "special"))) entry["special"] = true;
    entries_[content] = std::move(entry);
  }

  json InOrderOfId() const {
    std::multimap<int64_t, json> by_id;
    for (const auto& [content, entry] : entries_) by_id.emplace(ids_.at(content), entry);
    json list = json::array();
    for (auto& [id, entry] : by_id) {
      entry["id"] = id;
      list.push_back(std::move(entry));
    }
    return list;
  }

 private:
  absl::flat_hash_map<std::string, int64_t> ids_;
  std::map<std::string, json> entries_;
  int64_t next_id_;
};

// Returns the tokens to which the files give an id, by that id.
absl::StatusOr<std::map<int64_t, json>> ListedTokens(const json& tokenizer,
                                                     const TokenizerSettings& settings) {
  std::map<int64_t, json> listed;
  if (settings.values.contains("added_tokens_decoder")) {
    for (const auto& [key, token] : FieldOf(settings.values, "added_tokens_decoder").items()) {
      int64_t id = 0;
      if (!absl::SimpleAtoi(key, &id) || !token.is_object()) {
        return Refuse("tokenizer_config.json: added_tokens_decoder must map ids to tokens, and ",
                      Quoted(key), " does not; save the tokenizer again");
      }
      listed[id] = token;
    }
    return listed;
  }
  std::set<std::string> special;
  for (const char* role : kTokenRoles) special.insert(ContentOf(FieldOf(settings.values, role)));
  for (const json& token : FieldOf(settings.values, "extra_special_tokens")) {
    special.insert(ContentOf(token));
  }
  for (const auto& [content, id] : settings.added_ids.items()) {
    if (!id.is_number_integer() || listed.contains(id.get<int64_t>())) {
      return Refuse("added_tokens.json: ", Quoted(content),
                    " has no id of its own; save the tokenizer again");
    }
    json& token = listed[id.get<int64_t>()];
    token["content"] = content;
    token["special"] = special.contains(content);
    token["normalized"] = !special.contains(content);
  }
  for (const json& token : FieldOf(tokenizer, "added_tokens")) {
    listed[token.at("id").get<int64_t>()] = token;
  }
  return listed;
}

}  // namespace

std::string ContentOf(const json& token) {
  const json& content = token.is_string() ? token : FieldOf(token, "content");
  return content.is_string() ? content.get<std::string>() : "";
}

absl::StatusOr<json> ResolveAddedTokens(const json& tokenizer, const TokenizerSettings& settings,
                                        const json& roles, bool generic_class, int table_rows) {
  AddedTokenList list(FieldOf(FieldOf(tokenizer, "model"), "vocab"));
  if (generic_class) {
    for (const json& token : FieldOf(tokenizer, "added_tokens")) list.Add(WithAllFlags(token));
  }
  std::set<std::string> with_role;
  for (const json& token : roles) with_role.insert(ContentOf(token));
  for (const json& token : settings.own_roles) with_role.insert(ContentOf(token));
  const auto add = [&](const json& token) {
    list.Add(WithAllFlags(token, with_role.contains(ContentOf(token))));
  };
  ASSIGN_OR_RETURN(const auto listed, ListedTokens(tokenizer, settings));
  for (const auto& [id, token] : listed) {
    if (list.Find(ContentOf(token)) != WithAllFlags(token)) add(token);
  }

  const auto add_named = [&](const json& token) {
    const std::string content = ContentOf(token);
    const bool fits = list.HasId(content) || list.next_id() < table_rows;
    if (fits && list.Find(content).is_null()) add(token);
  };
  for (const char* role : kTokenRoles) add_named(FieldOf(roles, role));
  // The ids of new tokens with roles of their own depend on the order of keys, which is lost here.
  const auto is_new = [&](const json& token) { return !list.HasId(ContentOf(token)); };
  if (list.next_id() < table_rows &&
      std::count_if(settings.own_roles.begin(), settings.own_roles.end(), is_new) > 1) {
    return Refuse("tokenizer_config.json: no file gives ids to the special tokens ",
                  Quoted(settings.own_roles.dump()),
                  "; load the tokenizer in transformers, and save it with save_pretrained");
  }
  for (const json& token : settings.own_roles) add_named(token);
  for (const json& token : settings.extra_tokens) add_named(token);
  return list.InOrderOfId();
}

}  // namespace noflip
