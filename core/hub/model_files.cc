#include "core/hub/model_files.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/hub/adapter.h"
#include "core/hub/pooling_file.h"
#include "core/hub/repo_name.h"
#include "core/hub/tokenizer_files.h"

namespace noflip {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMaxShards = 1000;  // Each shard in an index costs a request.

absl::StatusOr<Names> Present(FileSource& source, const Names& wanted) {
  Names names;
  for (const std::string& name : wanted) {
    ASSIGN_OR_RETURN(const bool present, source.Has(name));
    if (present) names.push_back(name);
  }
  return names;
}

absl::Status AddPresent(FileSource& source, const Names& wanted, Names& names) {
  ASSIGN_OR_RETURN(const Names present, Present(source, wanted));
  names.insert(names.end(), present.begin(), present.end());
  return absl::OkStatus();
}

absl::StatusOr<Names> TokenizerNames(FileSource& source) {
  ASSIGN_OR_RETURN(Names names, Present(source, {"tokenizer.json"}));
  if (names.empty()) {
    ASSIGN_OR_RETURN(names, Present(source, {"vocab.txt"}));
    if (names.empty()) {
      return absl::FailedPreconditionError(
          "it has no tokenizer.json or vocab.txt; load the model and its tokenizer in "
          "transformers, save both with save_pretrained(FOLDER), and give that folder");
    }
  }
  RETURN_IF_ERROR(
      AddPresent(source, {kTokenizerSettingFiles.begin(), kTokenizerSettingFiles.end()}, names));
  return names;
}

absl::StatusOr<Names> ShardNames(FileSource& source, std::string_view index_json) {
  const auto index = nlohmann::json::parse(index_json, nullptr, /*allow_exceptions=*/false);
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object() || map->empty()) {
    return absl::FailedPreconditionError(
        index_json.starts_with("version https://git-lfs")
            ? "a Git LFS pointer, not the file itself; run `git lfs pull` in its folder"
            : "truncated, or it has no weight_map; copy or fetch it again");
  }
  std::set<std::string> shards;
  for (const nlohmann::json& shard : *map) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : "";
    if (!IsPlainName(name) || !name.ends_with(".safetensors")) {
      return absl::FailedPreconditionError(
          absl::StrCat("the shard ", Quoted(name), " is not a .safetensors file beside it"));
    }
    if (!shards.insert(name).second) continue;
    if (shards.size() > kMaxShards) return absl::FailedPreconditionError("too many shards");
    ASSIGN_OR_RETURN(const bool present, source.Has(name));
    if (!present)
      return absl::FailedPreconditionError(name + " is missing; copy or fetch it again");
  }
  return Names(shards.begin(), shards.end());
}

// Returns the names of the weight files. If the model is sharded, it puts the index into `files`.
absl::StatusOr<Names> WeightNames(FileSource& source, Files& files) {
  ASSIGN_OR_RETURN(Names whole, Present(source, {"model.safetensors"}));
  if (!whole.empty()) return whole;
  const std::string index = "model.safetensors.index.json";
  ASSIGN_OR_RETURN(const bool sharded, source.Has(index));
  if (sharded) {
    ASSIGN_OR_RETURN(files[index], source.ReadSmall(index));
    absl::StatusOr<Names> shards = ShardNames(source, files[index].view());
    RETURN_IF_ERROR(About(index, shards.status()));
    return shards;
  }
  ASSIGN_OR_RETURN(const Names pickles,
                   Present(source, {"pytorch_model.bin", "pytorch_model.bin.index.json"}));
  return absl::FailedPreconditionError(
      absl::StrCat(pickles.empty() ? "it has no model.safetensors"
                                   : absl::StrCat("its only weights are pickled (", pickles.front(),
                                                  "), and loading a pickle can run code"),
                   "; load the model and its tokenizer in transformers, save both with "
                   "save_pretrained(FOLDER), and give that folder"));
}

// An adapter's own files, and whatever it has of its base's.
absl::StatusOr<Files> ReadAdapterFiles(FileSource& source) {
  ASSIGN_OR_RETURN(Names names, Present(source, {kAdapterWeightsFile}));
  if (names.empty()) {
    return Refuse(
        "it has adapter_config.json, but no adapter_model.safetensors; load the adapter in PEFT, "
        "and save it again with save_pretrained(FOLDER)");
  }
  Names wanted = {kAdapterConfigFile, kPoolingFile, "config.json"};
  wanted.insert(wanted.end(), kVocabularyFiles.begin(), kVocabularyFiles.end());
  wanted.insert(wanted.end(), kTokenizerSettingFiles.begin(), kTokenizerSettingFiles.end());
  RETURN_IF_ERROR(AddPresent(source, wanted, names));
  Files files;
  ASSIGN_OR_RETURN(const Names own_weights,
                   Present(source, {"model.safetensors", "model.safetensors.index.json"}));
  if (!own_weights.empty()) {
    ASSIGN_OR_RETURN(const Names weights, WeightNames(source, files));
    names.insert(names.end(), weights.begin(), weights.end());
  }
  ASSIGN_OR_RETURN(Files rest, source.ReadAll(names));
  files.merge(rest);
  return files;
}

// What a sentence-transformers model has besides an encoder's files.
absl::Status AddSentenceModelNames(FileSource& source, Names& names) {
  ASSIGN_OR_RETURN(const bool pools, source.Has(kPoolingFile));
  if (!pools) return absl::OkStatus();
  names.emplace_back(kPoolingFile);
  ASSIGN_OR_RETURN(const Names heads, Present(source, {kSetFitHeadFile, kSetFitPickle}));
  if (heads.empty()) return absl::OkStatus();
  return AddPresent(source,
                    {heads.front(), "config_setfit.json", "modules.json",
                     "sentence_bert_config.json", "config_sentence_transformers.json"},
                    names);
}

}  // namespace

absl::StatusOr<bool> FolderSource::Has(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(folder_ / name, ignored)) return true;
  if (!std::filesystem::is_symlink(folder_ / name, ignored)) return false;
  return absl::FailedPreconditionError(absl::StrCat(
      name, " is a link to a file that is not there; copy a cache's folder with `cp -rL`"));
}

absl::StatusOr<Bytes> FolderSource::ReadSmall(const std::string& name) {
  return Bytes::Map(folder_ / name);
}

absl::StatusOr<Files> FolderSource::ReadAll(const std::vector<std::string>& names) {
  Files files;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(files[name], ReadSmall(name));
  }
  return files;
}

absl::StatusOr<Files> ReadModelFiles(FileSource& source, const ConfigCheck& check_config) {
  ASSIGN_OR_RETURN(const bool has_adapter, source.Has(kAdapterConfigFile));
  if (has_adapter) return ReadAdapterFiles(source);
  const std::string config = "config.json";
  ASSIGN_OR_RETURN(const bool has_config, source.Has(config));
  if (!has_config) return absl::FailedPreconditionError("it has no config.json");
  Files files;
  ASSIGN_OR_RETURN(files[config], source.ReadSmall(config));
  RETURN_IF_ERROR(check_config(files[config].view()));

  ASSIGN_OR_RETURN(Names names, TokenizerNames(source));
  ASSIGN_OR_RETURN(const Names weights, WeightNames(source, files));
  names.insert(names.end(), weights.begin(), weights.end());
  RETURN_IF_ERROR(AddSentenceModelNames(source, names));
  ASSIGN_OR_RETURN(Files rest, source.ReadAll(names));
  files.merge(rest);
  return files;
}

}  // namespace noflip
