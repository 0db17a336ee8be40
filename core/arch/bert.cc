#include "core/arch/bert.h"

#include "absl/strings/str_cat.h"

namespace noflip {

namespace {

bool HasTokenTypes(const EncoderConfig& config) {
  return config.Has(kTokenTypes) && config.Int(kTokenTypes) > 0;
}

int64_t EmbeddingWidth(const EncoderConfig& config, const BertVariant& variant) {
  return config.Int(variant.embedding_size != nullptr ? *variant.embedding_size : kHiddenSize);
}

}  // namespace

Layout BertLayout(const EncoderConfig& config, const BertVariant& variant) {
  const BertLayerNames& names = variant.names;
  const int64_t width = EmbeddingWidth(config, variant);
  const Architecture& family = *config.architecture;
  const int64_t hidden = config.Int(kHiddenSize);
  const int64_t intermediate = config.Int(kIntermediateSize);
  const std::string embeddings = absl::StrCat(family.tensor_prefix, "embeddings.");
  Layout layout;
  const auto table = [&](const std::string& name, const char* in_file, const Setting& rows) {
    layout.push_back({"embeddings." + name,
                      embeddings + in_file + "_embeddings.weight",
                      {config.Int(rows), width},
                      TensorSpec::Kind::kEmbedding});
  };
  table("word", "word", kVocabularySize);
  if (variant.has_positions) table("position", "position", kPositions);
  if (HasTokenTypes(config)) table("type", "token_type", kTokenTypes);
  AddLayer(layout, {"embeddings.norm", embeddings + "LayerNorm", {width}});
  if (width != hidden)
    AddLayer(layout, {"embeddings.projection",
                      absl::StrCat(family.tensor_prefix, "embeddings_project"),
                      {hidden, width}});
  for (int layer = 0; layer < config.Int(kLayers); ++layer) {
    const auto add = [&](std::string_view name, std::string_view in_file, const Shape& shape) {
      AddLayer(
          layout,
          {absl::StrCat("layer.", layer, ".", name),
           absl::StrCat(family.tensor_prefix, family.layer_prefix, layer, ".", in_file), shape});
    };
    add("query", names.query, {hidden, hidden});
    add("key", names.key, {hidden, hidden});
    add("value", names.value, {hidden, hidden});
    add("attention_out", names.attention_out, {hidden, hidden});
    add("attention_norm", names.attention_norm, {hidden});
    add("up", names.up, {intermediate, hidden});
    add("down", names.down, {hidden, intermediate});
    add("out_norm", names.out_norm, {hidden});
  }
  return layout;
}

// Each statement adds its nodes in a fixed order, because that order decides the gradients' bits.
Graph::Id BertEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph,
                      const BertVariant& variant) {
  const double epsilon = config.Real(kNormEpsilon);
  const double dropout = config.Real(kHiddenDropout);
  Graph::Id x = graph.Embed("embeddings.word", PackedBatch::kIds);
  if (HasTokenTypes(config))
    x = graph.Add(x, graph.Embed("embeddings.type", PackedBatch::kTokenTypes));
  if (variant.has_positions)
    x = graph.Add(x, graph.Embed("embeddings.position", PackedBatch::kPositions));
  x = graph.Drop(graph.Norm("embeddings.norm", x, epsilon), dropout);
  if (EmbeddingWidth(config, variant) != config.Int(kHiddenSize))
    x = graph.Linear("embeddings.projection", x);
  for (int layer = 0; layer < config.Int(kLayers); ++layer) {
    const std::string prefix = absl::StrCat("layer.", layer, ".");
    // The last layer attends to every token, but carries on only with those that are wanted.
    const bool narrows = layer + 1 == config.Int(kLayers) && wanted == Tokens::kFirstOfEachText;
    Graph::Id y = narrows ? graph.FirstToken(x) : x;
    const Graph::Id queries = graph.Linear(prefix + "query", y);
    const Graph::Id keys = graph.Linear(prefix + "key", x);
    const Graph::Id values = graph.Linear(prefix + "value", x);
    Graph::Attention attention = {config.Int(kAttentionHeads), config.Real(kAttentionDropout)};
    if (variant.add_distances) variant.add_distances(prefix, attention);
    Graph::Id change = graph.Attend(queries, keys, values, attention);
    change = graph.Linear(prefix + "attention_out", change);
    if (variant.drops_attention_out) change = graph.Drop(change, dropout);
    y = graph.Norm(prefix + "attention_norm", graph.Add(y, change), epsilon);
    change = graph.Linear(prefix + "up", y, config.activation);
    change = graph.Drop(graph.Linear(prefix + "down", change), dropout);
    y = graph.Norm(prefix + "out_norm", graph.Add(y, change), epsilon);
    x = layer == 0 && variant.after_first_layer ? variant.after_first_layer(x, y) : y;
  }
  return x;
}

Architecture Bert() {
  return {.model_type = "bert",
          .class_prefix = "Bert",
          .tokenizer_class = "BertTokenizer",
          .tensor_prefix = "bert.",
          .layer_prefix = "encoder.layer.",
          .settings = {kLayers, kHiddenSize, kIntermediateSize, kPositions, kTokenTypes,
                       kAttentionHeads, kNormEpsilon, kPadId, kVocabularySize, kHiddenDropout,
                       kAttentionDropout, kHeadDropout},
          .classifier = {.dense = "bert.pooler.dense", .out = "classifier"},
          .layout = [](const EncoderConfig& config) { return BertLayout(config); },
          .encode = [](const EncoderConfig& config, Tokens wanted,
                       Graph& graph) { return BertEncoder(config, wanted, graph); }};
}

}  // namespace noflip
