#include "core/weights/layout.h"

#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

using Kind = TensorSpec::Kind;

// Adds `name`.weight and `name`.bias: a linear map, or a norm when `shape` has one dimension.
void AddPair(std::vector<TensorSpec>& specs, const std::string& name, const std::string& file_name,
             const Shape& shape, bool in_head = false, bool by_label = false) {
  const Kind kind = shape.size() == 1 ? Kind::kScale : Kind::kMatrix;
  specs.push_back({name + ".weight", file_name + ".weight", shape, kind, in_head, by_label});
  specs.push_back(
      {name + ".bias", file_name + ".bias", {shape[0]}, Kind::kBias, in_head, by_label});
}

void AddEmbeddings(std::vector<TensorSpec>& specs, const Config& config) {
  const std::string prefix = absl::StrCat(EncoderPrefix(config), "embeddings.");
  const auto add = [&](std::string_view name, std::string_view stem, int rows) {
    specs.push_back({std::string(name),
                     absl::StrCat(prefix, stem, "_embeddings.weight"),
                     {rows, config.hidden},
                     Kind::kTable});
  };
  add(kWordTable, "word", config.vocabulary);
  add(kPositionTable, "position", config.positions);
  if (config.token_types > 0) add(kTypeTable, "token_type", config.token_types);
  AddPair(specs, "embeddings.norm", prefix + "LayerNorm", {config.hidden});
}

void AddLayer(std::vector<TensorSpec>& specs, const Config& config, int layer) {
  const bool distil = config.family == Family::kDistilBert;
  const auto add = [&](std::string_view name, std::string_view in_bert,
                       std::string_view in_distilbert, const Shape& shape) {
    AddPair(specs, absl::StrCat("layer.", layer, ".", name),
            absl::StrCat(EncoderPrefix(config), distil ? "transformer" : "encoder", ".layer.",
                         layer, ".", distil ? in_distilbert : in_bert),
            shape);
  };
  const int64_t hidden = config.hidden;
  add("query", "attention.self.query", "attention.q_lin", {hidden, hidden});
  add("key", "attention.self.key", "attention.k_lin", {hidden, hidden});
  add("value", "attention.self.value", "attention.v_lin", {hidden, hidden});
  add("attention_out", "attention.output.dense", "attention.out_lin", {hidden, hidden});
  add("attention_norm", "attention.output.LayerNorm", "sa_layer_norm", {hidden});
  add("up", "intermediate.dense", "ffn.lin1", {config.intermediate, hidden});
  add("down", "output.dense", "ffn.lin2", {hidden, config.intermediate});
  add("out_norm", "output.LayerNorm", "output_layer_norm", {hidden});
}

void AddClassifierHead(std::vector<TensorSpec>& specs, const Config& config, int64_t labels) {
  const char* dense = config.like_roberta()            ? "classifier.dense"
                      : config.family == Family::kBert ? "bert.pooler.dense"
                                                       : "pre_classifier";
  AddPair(specs, "head.dense", dense, {config.hidden, config.hidden}, /*in_head=*/true);
  AddPair(specs, "head.out", config.like_roberta() ? "classifier.out_proj" : "classifier",
          {labels, config.hidden}, /*in_head=*/true, /*by_label=*/true);
}

void AddSelectorHead(std::vector<TensorSpec>& specs, const Config& config, int64_t labels) {
  constexpr int64_t kHidden = 512;
  AddPair(specs, "head.dense", "selector.dense", {kHidden, config.hidden}, /*in_head=*/true);
  AddPair(specs, "head.out", "selector.out", {labels, kHidden}, /*in_head=*/true,
          /*by_label=*/true);
}

void AddDecoder(std::vector<TensorSpec>& specs, const Config& config, int64_t labels) {
  const int64_t width = config.decoder_hidden;
  const auto list = [&](const std::string& name, int64_t rows, bool by_label) {
    specs.push_back({"decoder." + name,
                     "decoder." + name + ".weight",
                     {rows, width},
                     Kind::kList,
                     /*in_head=*/true,
                     by_label});
  };
  const auto add = [&](const std::string& name, const Shape& shape) {
    AddPair(specs, "decoder." + name, "decoder." + name, shape, /*in_head=*/true);
  };
  list("move", kDecoderMoves, false);
  list("position", kDecoderPositions, false);
  list("label", labels, true);
  list("inside", labels, true);
  for (const char* name : {"token", "text_key", "text_value", "pointer_key"}) {
    add(name, {width, config.hidden});
  }
  for (const char* name :
       {"query", "key", "value", "attention_out", "text_query", "text_out", "pointer_query"}) {
    add(name, {width, width});
  }
  for (const char* name : {"in_norm", "attention_norm", "text_norm", "out_norm"})
    add(name, {width});
  add("up", {config.decoder_intermediate, width});
  add("down", {width, config.decoder_intermediate});
  add("close", {1, width});
  AddPair(specs, "head.out", "decoder.open", {labels, width}, /*in_head=*/true, /*by_label=*/true);
}

}  // namespace

std::vector<TensorSpec> Layout(const Config& config, int64_t labels) {
  std::vector<TensorSpec> specs;
  AddEmbeddings(specs, config);
  for (int layer = 0; layer < config.layers; ++layer) AddLayer(specs, config, layer);
  if (config.task == TaskKind::kClassify) AddClassifierHead(specs, config, labels);
  if (config.task == TaskKind::kSelect) AddSelectorHead(specs, config, labels);
  if (config.task == TaskKind::kParse) AddDecoder(specs, config, labels);
  for (TensorSpec& spec : specs) {
    spec.head_rate = spec.by_label || (spec.in_head && config.task != TaskKind::kClassify);
  }
  return specs;
}

std::string_view EncoderPrefix(const Config& config) {
  if (config.like_roberta()) return "roberta.";
  return config.family == Family::kBert ? "bert." : "distilbert.";
}

}  // namespace noflip
