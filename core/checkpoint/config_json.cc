#include "core/checkpoint/config_json.h"

#include <algorithm>

#include "core/arch/architecture.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

constexpr const char* kMergedKey = "noflip_merged_labels";

template <typename... Parts>
absl::Status RefuseConfig(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("config.json: ", parts...));
}

absl::StatusOr<json> ParseFile(std::string_view text) {
  absl::StatusOr<json> file = ParseShallowObject(text);
  if (!file.ok()) return RefuseConfig(file.status().message());
  return file;
}

std::string TextAt(const json& file, std::string_view key, const char* fallback = "") {
  const auto found = file.find(key);
  if (found == file.end() || found->is_null()) return fallback;
  return found->is_string() ? found->get<std::string>() : found->dump();
}

std::string ClassOf(const json& file) {
  const json classes = file.value("architectures", json());
  return classes.is_array() && !classes.empty() && classes[0].is_string()
             ? classes[0].get<std::string>()
             : "";
}

std::string ClassName(const Architecture& architecture, const Task& task) {
  return absl::StrCat(task.traits().in_transformers ? architecture.class_prefix : "",
                      task.traits().model_class);
}

// The class decides. Where tasks share one, or the file names none, its problem_type does.
const Task& TaskOf(const json& file, const Architecture& architecture) {
  const std::string name = ClassOf(file);
  const Task* found = nullptr;
  for (const Task* task : Tasks()) {
    if (!name.empty() && name != ClassName(architecture, *task)) continue;
    const std::string_view problem = task->traits().problem_type;
    if (found == nullptr || (!problem.empty() && problem == TextAt(file, "problem_type")))
      found = task;
  }
  return found == nullptr ? *Tasks().front() : *found;
}

absl::StatusOr<const Architecture*> FindArchitecture(const std::string& model_type) {
  if (model_type.empty())
    return RefuseConfig("it has no model_type; add one, such as ", R"("model_type": "bert")");
  std::vector<std::string> known;
  for (const Architecture& architecture : Architectures()) {
    if (architecture.model_type == model_type) return &architecture;
    known.emplace_back(architecture.model_type);
  }
  return RefuseConfig("unsupported architecture ", Quoted(model_type),
                      "; use a model whose model_type is ", Alternatives(known));
}

absl::Status ReadFlagOrChoice(const json& value, const Setting& setting, Config& config) {
  if (setting.flag) {
    if (!value.is_boolean())
      return RefuseConfig(setting.key, " must be true or false, not ", Quoted(value.dump()));
    config.Set(setting, value.get<bool>() ? 1 : 0);
    return absl::OkStatus();
  }
  const auto found = std::ranges::find_if(setting.choices,
                                          [&](std::string_view choice) { return value == choice; });
  if (found == setting.choices.end()) {
    return RefuseConfig(
        "unsupported ", setting.key, " ", Printable(value.dump()), "; use a model with ",
        Alternatives(std::vector<std::string>(setting.choices.begin(), setting.choices.end())));
  }
  config.Set(setting, static_cast<double>(found - setting.choices.begin()));
  return absl::OkStatus();
}

absl::StatusOr<Activation> ReadActivation(const std::string& name) {
  const auto* found = std::ranges::find(kActivationNames, name);
  if (found != std::end(kActivationNames)) {
    if (const auto activation = ActivationAt(static_cast<int>(found - kActivationNames)))
      return *activation;
  }
  return RefuseConfig("unsupported activation ", Quoted(name),
                      "; use a model with gelu, gelu_new, gelu_pytorch_tanh, relu or tanh");
}

absl::Status ReadSetting(const json& file, const Setting& setting, Config& config) {
  const bool aliased = setting.name_is_alias && !FieldOf(file, setting.name).is_null();
  const json& value = FieldOf(file, aliased ? setting.name : setting.key);
  if (!value.is_null() && (setting.flag || !setting.choices.empty()))
    return ReadFlagOrChoice(value, setting, config);
  const bool is_number = setting.integer ? value.is_number_integer() : value.is_number();
  if (value.is_null()) {
    config.Set(setting,
               setting.fallback_from ? config.Real(*setting.fallback_from) : setting.fallback);
  } else if (is_number && value.get<double>() >= setting.min &&
             value.get<double>() <= setting.max) {
    config.Set(setting, value.get<double>());
  } else {
    return RefuseConfig(setting.key, " must be a number from ", setting.min, " to ", setting.max,
                        ", not ", Quoted(value.dump()));
  }
  if (setting.divides == nullptr || config.Int(*setting.divides) % config.Int(setting) == 0)
    return absl::OkStatus();
  return RefuseConfig("a width of ", config.Int(*setting.divides), " does not divide into ",
                      config.Int(setting), " heads");
}

json ValueOf(const EncoderConfig& config, const Setting& setting) {
  if (setting.flag) return config.Is(setting);
  if (!setting.choices.empty()) return setting.choices[config.Int(setting)];
  return setting.integer ? json(config.Int(setting)) : json(config.Real(setting));
}

}  // namespace

absl::StatusOr<Config> ParseConfig(std::string_view config_json) {
  ASSIGN_OR_RETURN(json file, ParseFile(config_json));
  Config config;
  ASSIGN_OR_RETURN(config.architecture, FindArchitecture(TextAt(file, "model_type")));
  if (const auto prepare = config.architecture->prepare_config)
    RETURN_IF_ERROR(About("config.json", prepare(file)));
  if (TextAt(file, "is_decoder") == "true") {
    return RefuseConfig("unsupported architecture: is_decoder is set; use an encoder");
  }
  if (const std::string positions = TextAt(file, "position_embedding_type", "absolute");
      positions != "absolute") {
    return RefuseConfig("unsupported position_embedding_type ", Quoted(positions),
                        "; use a model with absolute positions");
  }
  ASSIGN_OR_RETURN(config.activation,
                   ReadActivation(TextAt(file, config.architecture->activation_key, "gelu")));
  config.task = &TaskOf(file, *config.architecture);
  for (const Setting& setting : SettingsOf(config))
    RETURN_IF_ERROR(ReadSetting(file, setting, config));
  if (MaxTokens(config) < 2)
    return RefuseConfig("max_position_embeddings leaves no room for a text");
  return config;
}

absl::Status CheckHeadConfig(std::string_view config_json) {
  ASSIGN_OR_RETURN(const json file, ParseFile(config_json));
  const std::string problem = TextAt(file, "problem_type");
  if (problem == "regression") {
    return RefuseConfig("a regression head is not supported; use a model that gives labels");
  }
  const std::string name = ClassOf(file);
  if (problem == "multi_label_classification" && name.ends_with("ForTokenClassification")) {
    return RefuseConfig("a tagger with the problem_type ", problem,
                        " is not supported; use one that gives each word one tag");
  }
  const auto is_its_class = [&](const Task* task) {
    const Task::Traits& traits = task->traits();
    return traits.in_transformers ? name.ends_with(traits.model_class) : name == traits.model_class;
  };
  if (name.empty() || std::ranges::any_of(Tasks(), is_its_class)) return absl::OkStatus();
  return WithReason(RefuseConfig(Quoted(name), " is not a sequence classifier or a tagger"),
                    reasons::kNotAClassifier);
}

bool IsStockClassifier(std::string_view class_name) {
  for (const Architecture& architecture : Architectures()) {
    for (const Task* task : Tasks()) {
      if (class_name == ClassName(architecture, *task)) return true;
    }
  }
  return false;
}

std::string TokenizerClassIn(std::string_view config_json) {
  const absl::StatusOr<json> file = ParseFile(config_json);
  return file.ok() ? TextAt(*file, "tokenizer_class") : "";
}

bool HasMergedLabels(std::string_view config_json) {
  const absl::StatusOr<json> file = ParseFile(config_json);
  return file.ok() && TextAt(*file, kMergedKey) == "true";
}

absl::StatusOr<std::vector<std::string>> ParseLabels(std::string_view config_json, int64_t count) {
  ASSIGN_OR_RETURN(const json file, ParseFile(config_json));
  const json names = file.value("id2label", json());
  std::vector<std::string> labels;
  for (int64_t row = 0; row < count; ++row) {
    const std::string id = absl::StrCat(row);
    if (!names.is_null() && (std::ssize(names) != count || !names.contains(id))) {
      return WithReason(RefuseConfig("id2label does not name the head's rows 0 to ", count - 1),
                        reasons::kIncompleteLabels);
    }
    labels.push_back(names.is_null() ? "LABEL_" + id : TextAt(names, id));
  }
  return labels;
}

std::string SettingText(const EncoderConfig& config, const Setting& setting) {
  return setting.integer ? ValueOf(config, setting).dump() : absl::StrCat(config.Real(setting));
}

std::string WriteConfig(const Config& config, const std::vector<std::string>& labels) {
  const Architecture& architecture = *config.architecture;
  const Task::Traits& task = config.task->traits();
  const bool bare = (labels.empty() && task.in_transformers) || IsSetFitHead(config.pooling);
  json file;
  file["model_type"] = architecture.model_type;
  file["architectures"].push_back(bare ? absl::StrCat(architecture.class_prefix, "Model")
                                       : ClassName(architecture, *config.task));
  file["dtype"] = "float32";
  file[architecture.activation_key] = NameOf(config.activation);
  for (const Setting& setting : SettingsOf(config)) file[setting.key] = ValueOf(config, setting);
  if (!bare && !task.problem_type.empty()) file["problem_type"] = task.problem_type;
  for (size_t row = 0; row < labels.size(); ++row) {
    file["id2label"][absl::StrCat(row)] = labels[row];
    if (file["label2id"].contains(labels[row])) {
      file[kMergedKey] = true;
    } else {
      file["label2id"][labels[row]] = row;
    }
  }
  return file.dump(2) + "\n";
}

}  // namespace noflip
