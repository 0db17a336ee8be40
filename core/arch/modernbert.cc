// ModernBERT (Warner et al., 2024) normalises before each part of a layer, has rotary positions and
// a gated feed-forward part, and in most layers attends only within a window.

#include <nlohmann/json.hpp>

#include "core/arch/architecture.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

constexpr std::string_view kPoolingNames[] = {"cls", "mean"};

constexpr Setting kGlobalEvery = {"global_attn_every_n_layers", 3, 1, 256,
                                  "layers with global attention"};
constexpr Setting kLocalWidth = {"local_attention", 128, 2, 1 << 17, "local_attention"};
constexpr Setting kGlobalTheta = {"global_rope_theta", 160000, 1, 1e12, "global_rope_theta", false};
constexpr Setting kLocalTheta = {"local_rope_theta", 10000, 1, 1e12, "local_rope_theta", false};
constexpr Setting kNormBias = Setting::Flag("norm_bias", false);
constexpr Setting kAttentionBias = Setting::Flag("attention_bias", false);
constexpr Setting kMlpBias = Setting::Flag("mlp_bias", false);
constexpr Setting kMlpDropout = {"mlp_dropout", 0, 0, 0.99, "", false};
constexpr Setting kHeadBias = Setting::Flag("classifier_bias", false).OfStockHead();
constexpr Setting kHeadPooling = Setting::Choice("classifier_pooling", kPoolingNames).OfStockHead();
constexpr Setting kHeadActivation =
    Setting::Choice("classifier_activation", kActivationNames).OfStockHead();

Layout ModernBertLayout(const EncoderConfig& config) {
  const int64_t hidden = config.Int(kHiddenSize);
  const int64_t intermediate = config.Int(kIntermediateSize);
  Layout layout = {{"embeddings.word",
                    "model.embeddings.tok_embeddings.weight",
                    {config.Int(kVocabularySize), hidden},
                    TensorSpec::Kind::kEmbedding}};
  AddLayer(layout, {"embeddings.norm", "model.embeddings.norm", {hidden}}, config.Is(kNormBias));
  for (int layer = 0; layer < config.Int(kLayers); ++layer) {
    // The files stack the matrices that have one input.
    const auto add = [&](const std::vector<std::string_view>& names, std::string_view in_file,
                         const Shape& shape, const Setting& bias) {
      for (int part = 0; part < std::ssize(names); ++part) {
        AddLayer(layout,
                 {.name = absl::StrCat("layer.", layer, ".", names[part]),
                  .file_name = absl::StrCat("model.layers.", layer, ".", in_file),
                  .shape = shape,
                  .part = part,
                  .parts = static_cast<int>(names.size())},
                 config.Is(bias));
      }
    };
    if (layer > 0) add({"attention_norm"}, "attn_norm", {hidden}, kNormBias);
    add({"query", "key", "value"}, "attn.Wqkv", {hidden, hidden}, kAttentionBias);
    add({"attention_out"}, "attn.Wo", {hidden, hidden}, kAttentionBias);
    add({"up_norm"}, "mlp_norm", {hidden}, kNormBias);
    add({"up", "gate"}, "mlp.Wi", {intermediate, hidden}, kMlpBias);
    add({"down"}, "mlp.Wo", {hidden, intermediate}, kMlpBias);
  }
  AddLayer(layout, {"final_norm", "model.final_norm", {hidden}}, config.Is(kNormBias));
  return layout;
}

Graph::Id ModernBertEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph) {
  const double epsilon = config.Real(kNormEpsilon);
  const double dropout = config.Real(kAttentionDropout);
  const int heads = config.Int(kAttentionHeads);
  const Graph::Id global_turns =
      graph.Turns(config.Int(kHiddenSize) / heads, config.Real(kGlobalTheta));
  const Graph::Id local_turns =
      graph.Turns(config.Int(kHiddenSize) / heads, config.Real(kLocalTheta));
  Graph::Id x = graph.Embed("embeddings.word", PackedBatch::kIds);
  x = graph.Drop(graph.Norm("embeddings.norm", x, epsilon), config.Real(kHiddenDropout));
  for (int layer = 0; layer < config.Int(kLayers); ++layer) {
    const std::string prefix = absl::StrCat("layer.", layer, ".");
    const bool global = layer % config.Int(kGlobalEvery) == 0;
    const Graph::Id turns = global ? global_turns : local_turns;
    const Graph::Id normed = layer == 0 ? x : graph.Norm(prefix + "attention_norm", x, epsilon);
    // The last layer carries on only with the tokens that are wanted. The first is not turned.
    const bool narrows = layer + 1 == config.Int(kLayers) && wanted == Tokens::kFirstOfEachText;
    Graph::Id queries = graph.Linear(prefix + "query", narrows ? graph.FirstToken(normed) : normed);
    if (narrows) {
      x = graph.FirstToken(x);
    } else {
      queries = graph.Rotate(queries, turns);
    }
    const Graph::Id keys = graph.Rotate(graph.Linear(prefix + "key", normed), turns);
    const Graph::Id values = graph.Linear(prefix + "value", normed);
    Graph::Id change = graph.Attend(queries, keys, values,
                                    {heads, dropout, global ? 0 : config.Int(kLocalWidth) / 2});
    x = graph.Add(x, graph.Drop(graph.Linear(prefix + "attention_out", change), dropout));

    const Graph::Id input = graph.Norm(prefix + "up_norm", x, epsilon);
    const Graph::Id up = graph.Linear(prefix + "up", input, config.activation);
    change = graph.Drop(graph.Multiply(up, graph.Linear(prefix + "gate", input)),
                        config.Real(kMlpDropout));
    x = graph.Add(x, graph.Linear(prefix + "down", change));
  }
  return graph.Norm("final_norm", x, epsilon);
}

// transformers 5 lists each layer's kind, where version 4 gave the step between global ones.
absl::Status ReadLayerTypes(nlohmann::json& file) {
  const nlohmann::json types = FieldOf(file, "layer_types");
  if (types.is_null()) return absl::OkStatus();
  for (size_t step = 1; types.is_array() && step <= types.size(); ++step) {
    bool fits = true;
    for (size_t i = 0; i < types.size(); ++i)
      fits &= types[i] == (i % step == 0 ? "full_attention" : "sliding_attention");
    if (!fits) continue;
    file[kGlobalEvery.key] = step;
    return absl::OkStatus();
  }
  return Refuse(
      "layer_types must have full_attention at even steps from the first layer on, and "
      "sliding_attention between");
}

absl::Status PrepareModernBertConfig(nlohmann::json& file) {
  RETURN_IF_ERROR(ReadLayerTypes(file));
  file.erase("position_embedding_type");  // Published configs have it, and transformers ignores it.
  for (const char* key : {"rope_scaling", "head_dim", "partial_rotary_factor", "sliding_window"}) {
    if (!FieldOf(file, key).is_null()) return Refuse(key, " is not supported for ModernBERT");
  }
  const nlohmann::json rotary = FieldOf(file, "rope_parameters");
  for (const auto& [kind, parameters] : rotary.items()) {
    if (kind != "full_attention" && kind != "sliding_attention")
      return Refuse(
          "rope_parameters must have its values under full_attention and sliding_attention");
    for (const auto& [key, value] : parameters.items()) {
      if (key == "rope_type" && value == "default") continue;
      if (key != "rope_theta")
        return Refuse("rope_parameters has ", Quoted(key), " as ", Printable(value.dump()),
                      "; only default rotary positions are supported");
      file[(kind == "full_attention" ? kGlobalTheta : kLocalTheta).key] = value;
    }
  }
  const nlohmann::json hidden = file.value("hidden_size", nlohmann::json(768));
  const nlohmann::json heads = file.value("num_attention_heads", nlohmann::json(12));
  if (hidden.is_number_unsigned() && heads.is_number_unsigned() && heads != 0 &&
      hidden.get<size_t>() / heads.get<size_t>() % 2 != 0)
    return Refuse(
        "num_attention_heads must leave each head an even width, for its rotary positions");
  return absl::OkStatus();
}

}  // namespace

Architecture ModernBert() {
  return {.model_type = "modernbert",
          .class_prefix = "ModernBert",
          .tokenizer_class = "PreTrainedTokenizerFast",
          .tensor_prefix = "model.",
          .layer_prefix = "layers.",
          .activation_key = "hidden_activation",
          .settings = {kLayers.WithFallback(22),
                       kHiddenSize,
                       kIntermediateSize.WithFallback(1152),
                       kPositions.WithFallback(8192),
                       kAttentionHeads,
                       kNormEpsilon.Under("norm_eps").WithFallback(1e-5),
                       kPadId.WithFallback(50283),
                       kVocabularySize.WithFallback(50368),
                       kHiddenDropout.Under("embedding_dropout").WithFallback(0),
                       kAttentionDropout.Under("attention_dropout").WithFallback(0),
                       kMlpDropout,
                       kHeadDropout.WithFallback(0),
                       kGlobalEvery,
                       kLocalWidth,
                       kGlobalTheta,
                       kLocalTheta,
                       kNormBias,
                       kAttentionBias,
                       kMlpBias,
                       kHeadBias,
                       kHeadPooling,
                       kHeadActivation},
          .unused_tensors = {"decoder."},
          .classifier = {.dense = "head.dense",
                         .out = "classifier",
                         .activation_choice = &kHeadActivation,
                         .norm = "head.norm",
                         .dense_bias = &kHeadBias,
                         .norm_bias = &kNormBias,
                         .takes_mean = &kHeadPooling},
          .layout = ModernBertLayout,
          .encode = ModernBertEncoder,
          .prepare_config = PrepareModernBertConfig};
}

}  // namespace noflip
