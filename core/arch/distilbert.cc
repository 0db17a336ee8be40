#include "core/arch/bert.h"

namespace noflip {

// DistilBERT has BERT's encoder under other names, without token types and with one dropout fewer.
Architecture DistilBert() {
  return {
      .model_type = "distilbert",
      .class_prefix = "DistilBert",
      .tokenizer_class = "DistilBertTokenizer",
      .tensor_prefix = "distilbert.",
      .layer_prefix = "transformer.layer.",
      .activation_key = "activation",
      .settings = {kLayers.Under("n_layers", true).WithFallback(6), kHiddenSize.Under("dim", true),
                   kIntermediateSize.Under("hidden_dim"), kPositions,
                   kAttentionHeads.Under("n_heads", true), kPadId, kVocabularySize,
                   kHiddenDropout.Under("dropout"), kAttentionDropout.Under("attention_dropout"),
                   kHeadDropout.Under("seq_classif_dropout").WithFallback(0.2)},
      .classifier = {.dense = "pre_classifier",
                     .out = "classifier",
                     .activation = Activation::kRelu},
      .layout =
          [](const EncoderConfig& config) {
            return BertLayout(
                config, {.names = {"attention.q_lin", "attention.k_lin", "attention.v_lin",
                                   "attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2",
                                   "output_layer_norm"}});
          },
      .encode =
          [](const EncoderConfig& config, Tokens wanted, Graph& graph) {
            return BertEncoder(config, wanted, graph, {.drops_attention_out = false});
          }};
}

}  // namespace noflip
