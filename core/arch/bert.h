#pragma once

#include <functional>
#include <string_view>

#include "core/arch/architecture.h"

namespace noflip {

// BERT's encoder, which several architectures share: learned positions, and layers that normalise
// after each residual connection. It has token types if the config has any.

// What a family's files call the parts of a layer.
struct BertLayerNames {
  std::string_view query = "attention.self.query";
  std::string_view key = "attention.self.key";
  std::string_view value = "attention.self.value";
  std::string_view attention_out = "attention.output.dense";
  std::string_view attention_norm = "attention.output.LayerNorm";
  std::string_view up = "intermediate.dense";
  std::string_view down = "output.dense";
  std::string_view out_norm = "output.LayerNorm";
};

// Where a family departs from BERT.
struct BertVariant {
  BertLayerNames names;
  bool has_positions = true;
  // If it is set and is not the hidden size, the embeddings are this wide, and are then projected.
  const Setting* embedding_size = nullptr;
  bool drops_attention_out = true;
  // Adds relative positions to a layer's attention. `prefix` is such as "layer.0.".
  std::function<void(const std::string& prefix, Graph::Attention& attention)> add_distances;
  // Changes the first layer's output, given its input.
  std::function<Graph::Id(Graph::Id input, Graph::Id output)> after_first_layer;
};

Layout BertLayout(const EncoderConfig& config, const BertVariant& variant = {});

Graph::Id BertEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph,
                      const BertVariant& variant = {});

}  // namespace noflip
