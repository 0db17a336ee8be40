#include "core/arch/bert.h"

namespace noflip {

// RoBERTa, XLM-R and CamemBERT have BERT's encoder, with other positions and another head.

namespace {

Architecture RobertaFamily(std::string_view model_type, std::string_view class_prefix,
                           std::string_view tokenizer_class, int vocabulary_size) {
  Setting pad_id = kPadId.WithFallback(1);
  pad_id.blend_name = "pad_token_id";  // The positions count from it.
  return {.model_type = model_type,
          .class_prefix = class_prefix,
          .tokenizer_class = tokenizer_class,
          .tensor_prefix = "roberta.",
          .layer_prefix = "encoder.layer.",
          .settings = {kLayers, kHiddenSize, kIntermediateSize, kPositions, kTokenTypes,
                       kAttentionHeads, kNormEpsilon, pad_id,
                       kVocabularySize.WithFallback(vocabulary_size), kHiddenDropout,
                       kAttentionDropout, kHeadDropout},
          .positions_follow_padding = true,
          .unused_tensors = {"pooler.dense."},
          .classifier = {.dense = "classifier.dense",
                         .out = "classifier.out_proj",
                         .drops_input = true},
          .layout = [](const EncoderConfig& config) { return BertLayout(config); },
          .encode = [](const EncoderConfig& config, Tokens wanted,
                       Graph& graph) { return BertEncoder(config, wanted, graph); }};
}

}  // namespace

Architecture Roberta() { return RobertaFamily("roberta", "Roberta", "RobertaTokenizer", 50265); }

Architecture XlmRoberta() {
  return RobertaFamily("xlm-roberta", "XLMRoberta", "XLMRobertaTokenizer", 30522);
}

Architecture Camembert() {
  return RobertaFamily("camembert", "Camembert", "CamembertTokenizer", 30522);
}

}  // namespace noflip
