#include "core/weights/config.h"

#include <algorithm>
#include <array>

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

constexpr int kDecoderWidth = 256;
constexpr int kDecoderHeads = 4;
constexpr const char* kParserClass = "NoflipParser";
constexpr const char* kMergedKey = "noflip_merged_labels";

struct FamilyNames {
  std::string_view model_type;
  std::string_view class_prefix;
};
constexpr std::array<FamilyNames, 4> kFamilies = {{{"bert", "Bert"},
                                                   {"roberta", "Roberta"},
                                                   {"xlm-roberta", "XLMRoberta"},
                                                   {"distilbert", "DistilBert"}}};

// Calls `visit(key, field, fallback, least, most)` for each number in the family's config.json.
// The fallbacks are those of transformers.
template <typename SomeConfig, typename Visit>
void VisitNumbers(SomeConfig& c, const Visit& visit) {
  const bool distil = c.family == Family::kDistilBert;
  visit("vocab_size", c.vocabulary, c.family == Family::kRoberta ? 50265 : 30522, 1, 1 << 24);
  visit("max_position_embeddings", c.positions, 512, 2, 1 << 16);
  visit("pad_token_id", c.pad_id, c.like_roberta() ? 1 : 0, 0, 1 << 24);
  visit(distil ? "n_layers" : "num_hidden_layers", c.layers, distil ? 6 : 12, 1, 256);
  visit(distil ? "dim" : "hidden_size", c.hidden, 768, 1, 1 << 16);
  visit(distil ? "n_heads" : "num_attention_heads", c.heads, 12, 1, 1 << 10);
  visit(distil ? "hidden_dim" : "intermediate_size", c.intermediate, 3072, 1, 1 << 18);
  visit(distil ? "dropout" : "hidden_dropout_prob", c.hidden_dropout, 0.1, 0, 0.99);
  visit(distil ? "attention_dropout" : "attention_probs_dropout_prob", c.attention_dropout, 0.1, 0,
        0.99);
  visit(distil ? "seq_classif_dropout" : "classifier_dropout", c.head_dropout,
        distil ? 0.2 : c.hidden_dropout, 0, 0.99);
  if (c.task == TaskKind::kParse) {
    visit("decoder_hidden_size", c.decoder_hidden, kDecoderWidth, 1, 1 << 16);
    visit("decoder_attention_heads", c.decoder_heads, kDecoderHeads, 1, 1 << 10);
    visit("decoder_intermediate_size", c.decoder_intermediate, kDecoderWidth, 1, 1 << 18);
  }
  if (distil) return;
  visit("type_vocab_size", c.token_types, 2, 1, 1 << 10);
  visit("layer_norm_eps", c.norm_epsilon, 1e-12, 1e-30, 1);
}

const char* ActivationKey(Family family) {
  return family == Family::kDistilBert ? "activation" : "hidden_act";
}

template <typename... Parts>
absl::Status RefuseConfig(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("config.json: ", parts...));
}

absl::StatusOr<json> ParseFile(std::string_view text) {
  absl::StatusOr<json> file = ParseShallowObject(text);
  if (!file.ok()) return RefuseConfig(file.status().message());
  return file;
}

std::string TextAt(const json& file, const char* key, const char* fallback = "") {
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

// transformers takes BERT's names for three of DistilBERT's numbers too, and lets them win.
void ApplyDistilBertAliases(json& file) {
  for (const auto& [alias, key] : {std::pair("hidden_size", "dim"),
                                   {"num_attention_heads", "n_heads"},
                                   {"num_hidden_layers", "n_layers"}}) {
    if (json value = FieldOf(file, alias); !value.is_null()) file[key] = std::move(value);
  }
}

absl::Status ReadNumbers(const json& file, Config& config) {
  absl::Status status;
  VisitNumbers(config, [&]<typename Number>(const char* key, Number& field, double fallback,
                                            double least, double most) {
    const auto found = file.find(key);
    field = static_cast<Number>(fallback);
    if (found == file.end() || found->is_null()) return;
    const bool is_number =
        std::is_integral_v<Number> ? found->is_number_integer() : found->is_number();
    if (is_number && found->get<double>() >= least && found->get<double>() <= most) {
      field = found->get<Number>();
    } else {
      status.Update(RefuseConfig(key, " must be a number from ", least, " to ", most, ", not ",
                                 Quoted(found->dump())));
    }
  });
  return status;
}

}  // namespace

std::string_view FamilyName(Family family) {
  return kFamilies[static_cast<size_t>(family)].model_type;
}

Config ForTask(Config config, TaskKind task) {
  const bool parses = task == TaskKind::kParse;
  config.task = task;
  config.decoder_heads = parses ? kDecoderHeads : 0;
  config.decoder_hidden = std::min(kDecoderWidth, config.decoder_heads * config.hidden);
  config.decoder_intermediate = config.decoder_hidden;
  return config;
}

absl::StatusOr<Config> ParseConfig(std::string_view config_json) {
  ASSIGN_OR_RETURN(json file, ParseFile(config_json));
  const std::string type = TextAt(file, "model_type");
  if (type.empty()) {
    return RefuseConfig("it has no model_type; add one, such as ", R"("model_type": "bert")");
  }
  const auto* family = std::ranges::find(kFamilies, type, &FamilyNames::model_type);
  if (family == kFamilies.end()) {
    return RefuseConfig(
        "unsupported architecture ", Quoted(type),
        "; use a model whose model_type is bert, roberta, xlm-roberta or distilbert");
  }
  if (TextAt(file, "is_decoder") == "true") {
    return RefuseConfig("unsupported architecture: is_decoder is set; use an encoder");
  }
  if (const std::string positions = TextAt(file, "position_embedding_type", "absolute");
      positions != "absolute") {
    return RefuseConfig("unsupported position_embedding_type ", Quoted(positions),
                        "; use a model with absolute positions");
  }
  Config config{.family = static_cast<Family>(family - kFamilies.begin()), .norm_epsilon = 1e-12};
  const std::string activation = TextAt(file, ActivationKey(config.family), "gelu");
  if (activation != "gelu" && activation != "relu") {
    return RefuseConfig("unsupported activation ", Quoted(activation),
                        "; use a model with gelu or relu");
  }
  config.activation = activation == "gelu" ? Activation::kGelu : Activation::kRelu;
  if (ClassOf(file) == kParserClass) config.task = TaskKind::kParse;
  if (config.family == Family::kDistilBert) ApplyDistilBertAliases(file);
  RETURN_IF_ERROR(ReadNumbers(file, config));
  for (const auto& [width, heads] : {std::pair(config.hidden, config.heads),
                                     std::pair(config.decoder_hidden, config.decoder_heads)}) {
    if (heads == 0 || width % heads == 0) continue;
    return RefuseConfig("a width of ", width, " does not divide into ", heads, " heads");
  }
  if (config.max_tokens() < 2)
    return RefuseConfig("max_position_embeddings leaves no room for a text");
  return config;
}

absl::Status CheckHeadConfig(std::string_view config_json) {
  ASSIGN_OR_RETURN(const json file, ParseFile(config_json));
  const std::string problem = TextAt(file, "problem_type");
  if (problem == "multi_label_classification" || problem == "regression") {
    return RefuseConfig("a ", problem == "regression" ? "regression" : "multi-label",
                        " head is not supported; use a classifier that gives each text one label");
  }
  const std::string name = ClassOf(file);
  if (name.empty() || name == kParserClass || name.ends_with("ForSequenceClassification")) {
    return absl::OkStatus();
  }
  return WithReason(RefuseConfig(Quoted(name), " is not a sequence classifier"),
                    reasons::kNotAClassifier);
}

bool IsStockClassifier(std::string_view class_name) {
  return class_name == kParserClass ||
         std::ranges::any_of(kFamilies, [&](const FamilyNames& names) {
           return class_name == absl::StrCat(names.class_prefix, "ForSequenceClassification");
         });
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
    labels.push_back(names.is_null() ? "LABEL_" + id : TextAt(names, id.c_str()));
  }
  return labels;
}

std::string WriteConfig(const Config& config, const std::vector<std::string>& labels) {
  const FamilyNames& family = kFamilies[static_cast<size_t>(config.family)];
  json file;
  file["model_type"] = std::string(family.model_type);
  const bool parses = config.task == TaskKind::kParse;
  file["architectures"].push_back(
      parses ? kParserClass
             : absl::StrCat(family.class_prefix,
                            labels.empty() ? "Model" : "ForSequenceClassification"));
  file["dtype"] = "float32";
  file[ActivationKey(config.family)] = config.activation == Activation::kGelu ? "gelu" : "relu";
  VisitNumbers(config,
               [&](const char* key, auto value, double, double, double) { file[key] = value; });
  if (!labels.empty() && !parses) file["problem_type"] = "single_label_classification";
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
