#pragma once

#include <string_view>

#include "core/arch/architecture.h"

namespace noflip {

// BERT's encoder, which several architectures share: learned positions, and layers that normalise
// after each residual connection. It has token types if the config has that setting.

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

Layout BertLayout(const EncoderConfig& config, const BertLayerNames& names = {});

Graph::Id BertEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph,
                      bool drops_attention_out = true);

}  // namespace noflip
