#include "core/checkpoint/lora.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/arch/architecture.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/checkpoint/config_json.h"
#include "core/hub/adapter.h"
#include "core/tensor/safetensors.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

// The keys that the merge honours, or that only chose which tensors the adapter has. PEFT keeps
// adding variants, so any other key that is set is refused.
constexpr std::string_view kKnownAdapterKeys[] = {"alpha_pattern",
                                                  "auto_mapping",
                                                  "base_model_name_or_path",
                                                  "bias",
                                                  "eva_config",
                                                  "exclude_modules",
                                                  "inference_mode",
                                                  "init_lora_weights",
                                                  "layers_pattern",
                                                  "layers_to_transform",
                                                  "lora_alpha",
                                                  "lora_dropout",
                                                  "megatron_core",
                                                  "modules_to_save",
                                                  "peft_type",
                                                  "peft_version",
                                                  "qalora_group_size",
                                                  "r",
                                                  "rank_pattern",
                                                  "revision",
                                                  "target_modules",
                                                  "task_type",
                                                  "use_dora",
                                                  "use_rslora"};

absl::Status CheckPlainLora(const json& adapter) {
  const auto refuse = [&](std::string_view key) {
    return Refuse(Printable(key), " is ", Printable(FieldOf(adapter, key).dump()),
                  ", which is not supported; merge the adapter with PEFT's merge_and_unload()");
  };
  if (FieldOf(adapter, "peft_type") != "LORA") return refuse("peft_type");
  // The other ways to start an adapter also change the base's weights.
  const json& start = FieldOf(adapter, "init_lora_weights");
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal")
    return refuse("init_lora_weights");
  for (const auto& [key, value] : adapter.items()) {
    if (IsTruthy(value) && std::ranges::count(kKnownAdapterKeys, key) == 0) return refuse(key);
  }
  return absl::OkStatus();
}

// A key of alpha_pattern names the end of a module's name. PEFT also takes regular expressions.
absl::StatusOr<double> AlphaOf(const json& adapter, const std::string& module) {
  std::optional<json> chosen;
  for (const auto& [pattern, alpha] : FieldOf(adapter, "alpha_pattern").items()) {
    const bool matches = module == pattern || module.ends_with("." + pattern);
    if (pattern.find_first_of("^$*+?|([{\\") != std::string::npos ||
        (matches && chosen && *chosen != alpha))
      return Refuse(
          "alpha_pattern may name each module once, without regular expressions; merge the adapter "
          "with PEFT's merge_and_unload()");
    if (matches) chosen = alpha;
  }
  const json alpha = chosen.value_or(adapter.value("lora_alpha", json(8)));
  if (!alpha.is_number()) return Refuse("lora_alpha must be a number");
  return alpha.get<double>();
}

// Keeps the tensors that hold weights, by their names without `prefix`.
absl::StatusOr<Weights> LoadFloats(const StoredTensors& stored, std::string_view prefix) {
  Weights weights;
  for (const auto& [name, tensor] : stored) {
    if (tensor.type.starts_with('I')) continue;  // A buffer of indices.
    // PEFT saves the biases of a module that was trained whole twice more, under its own names.
    if (absl::StrContains(name, ".modules_to_save.") ||
        absl::StrContains(name, ".original_module."))
      continue;
    absl::StatusOr<Tensor> loaded = tensor.Load();
    RETURN_IF_ERROR(About("tensor " + Printable(name), loaded.status()));
    weights.emplace(absl::StrReplaceAll(absl::StripPrefix(name, prefix),
                                        {{".base_layer.", "."},
                                         {"LayerNorm.gamma", "LayerNorm.weight"},
                                         {"LayerNorm.beta", "LayerNorm.bias"}}),
                    *std::move(loaded));
  }
  return weights;
}

// Returns weight + scale * b * a, or for an embedding table the transpose of that product.
absl::StatusOr<std::vector<float>> AddLowRank(const Tensor& weight, const Tensor& a,
                                              const Tensor& b, double scale, bool transposed) {
  const int64_t outputs = transposed ? weight.columns() : weight.rows();
  const int64_t inputs = transposed ? weight.rows() : weight.columns();
  if (a.columns() != inputs || b.rows() != outputs || a.rows() != b.columns() || a.rows() == 0)
    return Refuse("its shape does not fit the base model; give the base that it was trained on");
  std::vector<float> merged(weight.values().begin(), weight.values().end());
  std::vector<float> change(inputs);
  for (int64_t out = 0; out < outputs; ++out) {
    std::ranges::fill(change, 0.0F);
    for (int64_t r = 0; r < a.rows(); ++r) {
      const float factor = b.row(out)[r];
      std::ranges::transform(a.row(r), change, change.begin(),
                             [=](float value, float sum) { return sum + factor * value; });
    }
    for (int64_t in = 0; in < inputs; ++in)
      merged[transposed ? in * outputs + out : out * inputs + in] +=
          static_cast<float>(scale * change[in]);
  }
  return merged;
}

// DoRA gives each row a learned length.
absl::Status SetRowLengths(const Tensor& lengths, int64_t columns, std::vector<float>& values) {
  if (std::ssize(lengths.values()) * columns != std::ssize(values))
    return Refuse("its magnitudes do not fit the base model");
  for (auto row = values.begin(); const float length : lengths.values()) {
    const double factor = length / std::sqrt(std::inner_product(row, row + columns, row, 0.0));
    row = std::transform(row, row + columns, row,
                         [=](float value) { return static_cast<float>(value * factor); });
  }
  return absl::OkStatus();
}

// Merges the low-rank pair of `module` into `weight`, and takes it out of `parts`.
absl::Status MergeModule(const json& adapter, const std::string& module, bool is_table,
                         Weights& parts, Tensor& weight) {
  const auto a = parts.extract(module + (is_table ? ".lora_embedding_A" : ".lora_A.weight"));
  const auto b = parts.extract(module + (is_table ? ".lora_embedding_B" : ".lora_B.weight"));
  if (b.empty()) return Refuse("it lacks its second matrix");
  ASSIGN_OR_RETURN(const double alpha, AlphaOf(adapter, module));
  const auto rank = static_cast<double>(a.mapped().rows());
  const double scale = alpha / (IsTruthy(FieldOf(adapter, "use_rslora")) ? std::sqrt(rank) : rank);
  ASSIGN_OR_RETURN(std::vector<float> merged,
                   AddLowRank(weight, a.mapped(), b.mapped(), scale, is_table));
  if (!is_table) {
    if (const auto lengths = parts.extract(module + ".lora_magnitude_vector"))
      RETURN_IF_ERROR(SetRowLengths(lengths.mapped(), weight.columns(), merged));
  }
  weight = Tensor(weight.shape(), std::move(merged));
  return absl::OkStatus();
}

// Either of the two may have been saved with or without the family's prefix.
Weights::iterator FindInBase(Weights& base, std::string_view name, std::string_view prefix) {
  const std::string_view bare = absl::StripPrefix(name, prefix);
  const auto found = base.find(bare);
  return found != base.end() ? found : base.find(absl::StrCat(prefix, bare));
}

absl::Status MergeInto(Weights& base, Weights parts, const json& adapter, std::string_view prefix) {
  std::vector<std::pair<std::string, bool>> modules;
  for (const auto& [name, tensor] : parts) {
    std::string_view module = name;
    if (absl::ConsumeSuffix(&module, ".lora_A.weight")) {
      modules.emplace_back(module, false);
    } else if (absl::ConsumeSuffix(&module, ".lora_embedding_A")) {
      modules.emplace_back(module, true);
    } else if (!absl::StrContains(name, ".lora_")) {  // It was trained whole, as a head is.
      if (const auto old = FindInBase(base, name, prefix); old != base.end()) base.erase(old);
      base.emplace(name, tensor);
    }
  }
  for (const auto& [module, is_table] : modules) {
    const auto weight = FindInBase(base, module + ".weight", prefix);
    RETURN_IF_ERROR(About(Printable(module),
                          weight == base.end()
                              ? Refuse("the base model has no such module")
                              : MergeModule(adapter, module, is_table, parts, weight->second)));
  }
  for (const auto& [name, tensor] : parts) {
    if (absl::StrContains(name, ".lora_"))
      return Refuse("the tensor ", Quoted(name),
                    " is not supported; merge the adapter with PEFT's merge_and_unload()");
  }
  return absl::OkStatus();
}

// The base's config.json may be that of a bare encoder, of another head, or of a smaller
// vocabulary.
json MergedConfig(json file, const json& adapter, const Config& config, Weights& merged) {
  const Architecture& family = *config.architecture;
  const json& task = FieldOf(adapter, "task_type");
  if (task == "SEQ_CLS" || task == "TOKEN_CLS") {
    file["architectures"] = json::array(
        {absl::StrCat(family.class_prefix,
                      task == "SEQ_CLS" ? "ForSequenceClassification" : "ForTokenClassification")});
    // An adapter for these tasks brings its own head, whose rows need not mean what the base's did.
    file.erase("id2label");
    if (FieldOf(file, "problem_type") == "regression") file.erase("problem_type");
  }
  const auto words =
      FindInBase(merged, family.layout(config).front().file_name, family.tensor_prefix);
  if (words != merged.end()) file["vocab_size"] = words->second.rows();
  return file;
}

}  // namespace

absl::StatusOr<Files> MergeAdapter(const Files& files) {
  const absl::StatusOr<json> adapter = ParseShallowObject(files.at(kAdapterConfigFile).view());
  RETURN_IF_ERROR(
      About(kAdapterConfigFile, adapter.ok() ? CheckPlainLora(*adapter) : adapter.status()));
  for (const char* name : {kAdapterWeightsFile, "config.json"}) {
    if (!files.contains(name)) return Refuse("the adapter comes without ", name);
  }
  ASSIGN_OR_RETURN(const Config config, ParseConfig(files.at("config.json").view()));
  ASSIGN_OR_RETURN(const json config_file, ParseShallowObject(files.at("config.json").view()));
  ASSIGN_OR_RETURN(const StoredTensors stored, ParseWeightFiles(files));
  ASSIGN_OR_RETURN(Weights weights, LoadFloats(stored, ""));
  const auto merge = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const StoredTensors own, ParseSafetensors(files.at(kAdapterWeightsFile)));
    ASSIGN_OR_RETURN(Weights parts, LoadFloats(own, "base_model.model."));
    return MergeInto(weights, std::move(parts), *adapter, config.architecture->tensor_prefix);
  };
  RETURN_IF_ERROR(About(kAdapterWeightsFile, merge()));

  Files merged = files;
  std::erase_if(merged, [](const auto& file) {
    return file.first == kAdapterConfigFile || absl::StrContains(file.first, ".safetensors");
  });
  merged["config.json"] = Bytes(MergedConfig(config_file, *adapter, config, weights).dump());
  merged["model.safetensors"] = WriteSafetensors(weights);
  return merged;
}

}  // namespace noflip
