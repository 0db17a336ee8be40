// MPNet (Song et al., 2020) has RoBERTa's encoder without token types. Each head's scores also get
// a learned bias for the distance between two tokens, which all layers share.

#include <algorithm>
#include <cmath>

#include "core/arch/bert.h"

namespace noflip {
namespace {

// transformers uses this many buckets whatever the table has, and always pads with the id 1.
constexpr int kMpNetBuckets = 32;
constexpr Setting kBucketRows = {"relative_attention_num_buckets", kMpNetBuckets, kMpNetBuckets,
                                 1 << 10, "shape: relative buckets"};
constexpr Setting kMpNetPadId = {"pad_token_id", 1, 1, 1};

// Each direction has half of the buckets. Half of those are one distance each, and the others grow
// in width up to a distance of 128. The arithmetic is in fp32, as in transformers.
int64_t MpNetBucket(const EncoderConfig& /*config*/, int64_t distance) {
  constexpr int64_t kEachWay = kMpNetBuckets / 2;
  constexpr int64_t kExact = kEachWay / 2;
  const int64_t first = distance < 0 ? kEachWay : 0;
  const int64_t apart = std::abs(distance);
  if (apart < kExact) return first + apart;
  const float growth = std::log(static_cast<float>(apart) / kExact) / std::log(128.0F / kExact);
  return first + std::min(kExact + static_cast<int64_t>(growth * kExact), kEachWay - 1);
}

Layout MpNetLayout(const EncoderConfig& config) {
  Layout layout =
      BertLayout(config, {.names = {"attention.attn.q", "attention.attn.k", "attention.attn.v",
                                    "attention.attn.o", "attention.LayerNorm"}});
  layout.push_back({"embeddings.distance",
                    "mpnet.encoder.relative_attention_bias.weight",
                    {config.Int(kBucketRows), config.Int(kAttentionHeads)},
                    TensorSpec::Kind::kEmbedding});
  return layout;
}

Graph::Id MpNetEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph) {
  const Graph::Id bias = graph.Embed("embeddings.distance", PackedBatch::kDistances);
  return BertEncoder(config, wanted, graph,
                     {.add_distances = [bias](const std::string&, Graph::Attention& attention) {
                       attention.distance_bias = bias;
                     }});
}

}  // namespace

Architecture MpNet() {
  return {.model_type = "mpnet",
          .class_prefix = "MPNet",
          .tokenizer_class = "MPNetTokenizer",
          .tensor_prefix = "mpnet.",
          .layer_prefix = "encoder.layer.",
          .settings = {kLayers, kHiddenSize, kIntermediateSize, kPositions, kAttentionHeads,
                       kBucketRows, kNormEpsilon, kMpNetPadId, kVocabularySize.WithFallback(30527),
                       kHiddenDropout, kAttentionDropout, kHeadDropout},
          .positions_follow_padding = true,
          .unused_tensors = {"pooler.dense."},
          .classifier = {.dense = "classifier.dense",
                         .out = "classifier.out_proj",
                         .drops_input = true},
          .layout = MpNetLayout,
          .encode = MpNetEncoder,
          .distance_row = MpNetBucket,
          .layers_share_bias = true};
}

}  // namespace noflip
