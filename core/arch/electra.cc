#include "core/arch/bert.h"

namespace noflip {
namespace {

constexpr Setting kEmbeddingSize = {"embedding_size", 128, 1, 1 << 16, "shape: embedding size"};

}  // namespace

// ELECTRA has BERT's encoder, whose embeddings may be narrower than its layers.
Architecture Electra() {
  return {.model_type = "electra",
          .class_prefix = "Electra",
          .tokenizer_class = "BertTokenizer",
          .tensor_prefix = "electra.",
          .layer_prefix = "encoder.layer.",
          .settings = {kLayers, kHiddenSize.WithFallback(256), kEmbeddingSize,
                       kIntermediateSize.WithFallback(1024), kPositions, kTokenTypes,
                       kAttentionHeads.WithFallback(4), kNormEpsilon, kPadId, kVocabularySize,
                       kHiddenDropout, kAttentionDropout, kHeadDropout},
          // Some files have a projection although both widths are equal, and transformers skips it.
          .unused_tensors = {"discriminator_predictions.", "generator_predictions.",
                             "generator_lm_head.", "embeddings_project."},
          .classifier = {.dense = "classifier.dense",
                         .out = "classifier.out_proj",
                         .activation = Activation::kGelu,
                         .drops_input = true},
          .layout =
              [](const EncoderConfig& config) {
                return BertLayout(config, {.embedding_size = &kEmbeddingSize});
              },
          .encode =
              [](const EncoderConfig& config, Tokens wanted, Graph& graph) {
                return BertEncoder(config, wanted, graph, {.embedding_size = &kEmbeddingSize});
              }};
}

}  // namespace noflip
