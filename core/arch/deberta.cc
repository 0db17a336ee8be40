// DeBERTa-v2 and v3 (He et al., 2021) have BERT's layers with disentangled attention: a score gains
// the product of the query with a key for the distance, and of the key with a query for it. The
// largest v2 models add a convolution to their first layer.

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/arch/bert.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

// An index of these has a bit for each of the two products.
constexpr std::string_view kProductNames[] = {"none", "c2p", "p2c", "p2c|c2p"};
constexpr int kWithDistanceKeys = 1;
constexpr int kWithDistanceQueries = 2;
constexpr std::string_view kTableNormNames[] = {"none", "layer_norm"};

constexpr Setting kRelativeAttention = Setting::Flag("relative_attention", false);
constexpr Setting kAbsolutePositions = Setting::Flag("position_biased_input", true);
constexpr Setting kSharesProjections = Setting::Flag("share_att_key", false);
constexpr Setting kProducts = Setting::Choice("pos_att_type", kProductNames);
constexpr Setting kTableNorm = Setting::Choice("norm_rel_ebd", kTableNormNames);
// For these two, a value below 1 means that it is not set.
constexpr Setting kLogBuckets = {"position_buckets", -1, -1, 1 << 16, "position_buckets"};
constexpr Setting kMaxDistance = {"max_relative_positions", -1, -1, 1 << 16,
                                  "max_relative_positions"};
constexpr Setting kConvolution = {"conv_kernel_size", 0, 0, 15, "conv_kernel_size"};
constexpr Setting kConvolutionActivation =
    Setting::Choice("conv_act", kActivationNames).WithFallback(2);
constexpr Setting kPoolerActivation = Setting::Choice("pooler_hidden_act", kActivationNames);
constexpr Setting kDebertaTokenTypes = {kTokenTypes.name, 0, 0, kTokenTypes.max,
                                        kTokenTypes.blend_name};

int MaxDistance(const EncoderConfig& config) {
  return config.Int(config.Int(kMaxDistance) > 0 ? kMaxDistance : kPositions);
}

// The table has this many rows for each direction.
int DistanceSpan(const EncoderConfig& config) {
  return config.Int(kLogBuckets) > 0 ? config.Int(kLogBuckets) : MaxDistance(config);
}

// With buckets, half of them are one distance each, and the others grow in width. The arithmetic is
// in fp32, as in transformers.
int64_t DebertaRow(const EncoderConfig& config, int64_t distance) {
  const int64_t exact = config.Int(kLogBuckets) / 2;
  if (exact > 0 && std::abs(distance) > exact) {
    const auto ratio = [exact](int64_t apart) {
      return std::log(static_cast<float>(apart) / static_cast<float>(exact));
    };
    const float growth = ratio(std::abs(distance)) / ratio(MaxDistance(config) - 1);
    const float bucket = std::min(std::ceil(growth * static_cast<float>(exact - 1)), 1e6F);
    distance = (distance < 0 ? -1 : 1) * (exact + static_cast<int64_t>(bucket));
  }
  return std::clamp<int64_t>(distance + DistanceSpan(config), 0, 2 * DistanceSpan(config) - 1);
}

bool HasProduct(const EncoderConfig& config, int product) {
  return config.Is(kRelativeAttention) && (config.Int(kProducts) & product) != 0;
}
bool UsesDistances(const EncoderConfig& config) {
  return HasProduct(config, kWithDistanceKeys | kWithDistanceQueries);
}

Layout DebertaLayout(const EncoderConfig& config) {
  const int64_t hidden = config.Int(kHiddenSize);
  Layout layout =
      BertLayout(config, {.names = {"attention.self.query_proj", "attention.self.key_proj",
                                    "attention.self.value_proj"},
                          .has_positions = config.Is(kAbsolutePositions)});
  if (config.Int(kConvolution) > 0) {
    AddLayer(
        layout,
        {"convolution", "deberta.encoder.conv.conv", {hidden, hidden, config.Int(kConvolution)}});
    AddLayer(layout, {"convolution_norm", "deberta.encoder.conv.LayerNorm", {hidden}});
  }
  if (!UsesDistances(config)) return layout;
  layout.push_back({"embeddings.distance",
                    "deberta.encoder.rel_embeddings.weight",
                    {int64_t{2} * DistanceSpan(config), hidden},
                    TensorSpec::Kind::kEmbedding});
  if (config.Is(kTableNorm))
    AddLayer(layout, {"embeddings.distance_norm", "deberta.encoder.LayerNorm", {hidden}});
  for (int layer = 0; layer < config.Int(kLayers) && !config.Is(kSharesProjections); ++layer) {
    for (const auto& [product, part] :
         {std::pair(kWithDistanceKeys, "key"), {kWithDistanceQueries, "query"}}) {
      if (!HasProduct(config, product)) continue;
      AddLayer(layout, {absl::StrCat("layer.", layer, ".distance_", part),
                        absl::StrCat("deberta.encoder.layer.", layer, ".attention.self.pos_", part,
                                     "_proj"),
                        {hidden, hidden}});
    }
  }
  return layout;
}

Graph::Id DebertaEncoder(const EncoderConfig& config, Tokens wanted, Graph& graph) {
  const double epsilon = config.Real(kNormEpsilon);
  const double dropout = config.Real(kHiddenDropout);
  Graph::Id table = 0;
  if (UsesDistances(config)) {
    table = graph.Embed("embeddings.distance", PackedBatch::kDistances);
    if (config.Is(kTableNorm)) table = graph.Norm("embeddings.distance_norm", table, epsilon);
  }
  BertVariant variant = {.has_positions = config.Is(kAbsolutePositions)};
  variant.add_distances = [&](const std::string& prefix, Graph::Attention& attention) {
    // transformers scales by the products that the config names, even if it does not compute them.
    attention.terms = 1 + std::popcount(static_cast<unsigned>(config.Int(kProducts)));
    if (!UsesDistances(config)) return;
    const std::string own = prefix + (config.Is(kSharesProjections) ? "" : "distance_");
    const Graph::Id rows = graph.Drop(table, dropout);
    if (HasProduct(config, kWithDistanceKeys))
      attention.distance_keys = graph.Linear(own + "key", rows);
    if (HasProduct(config, kWithDistanceQueries))
      attention.distance_queries = graph.Linear(own + "query", rows);
  };
  if (config.Int(kConvolution) > 0) {
    variant.after_first_layer = [&](Graph::Id input, Graph::Id output) {
      const Graph::Id change =
          graph.Linear("convolution", graph.Neighbours(input, config.Int(kConvolution)),
                       ActivationAt(config.Int(kConvolutionActivation)));
      return graph.Norm("convolution_norm", graph.Add(output, graph.Drop(change, dropout)),
                        epsilon);
    };
  }
  return BertEncoder(config, wanted, graph, variant);
}

absl::Status PrepareDebertaConfig(nlohmann::json& file) {
  const nlohmann::json given_products = file.value("pos_att_type", nlohmann::json());
  int products = 0;
  // transformers splits a string at its bars, and takes the items of a list as they are.
  std::vector<nlohmann::json> names(given_products.begin(), given_products.end());
  if (given_products.is_string()) {
    names.clear();
    for (const std::string_view name :
         absl::StrSplit(given_products.get_ref<const std::string&>(), '|', absl::SkipWhitespace()))
      names.emplace_back(absl::AsciiStrToLower(absl::StripAsciiWhitespace(name)));
  }
  for (const nlohmann::json& name : names) {
    if (name != "c2p" && name != "p2c" && name != "none")
      return Refuse("pos_att_type has ", Printable(name.dump()),
                    ", and only c2p and p2c are supported");
    products |= name == "c2p" ? kWithDistanceKeys : name == "p2c" ? kWithDistanceQueries : 0;
  }
  file["pos_att_type"] = kProductNames[products];

  const auto number = [&](const char* key, int64_t fallback) {
    return file.contains(key) && file[key].is_number_integer() ? file[key].get<int64_t>()
                                                               : fallback;
  };
  const int64_t hidden = number("hidden_size", 1536);
  const int64_t head_width = hidden / std::max<int64_t>(1, number("num_attention_heads", 24));
  for (const auto& [key, usual] : {std::pair("embedding_size", hidden),
                                   {"pooler_hidden_size", hidden},
                                   {"attention_head_size", head_width},
                                   {"conv_groups", 1}}) {
    if (number(key, usual) != usual)
      return Refuse(key, " is ", file[key].dump(), ", and only ", usual, " is supported");
  }
  const int64_t taps = number("conv_kernel_size", 0);
  if (taps > 0 && (taps % 2 == 0 || number("num_hidden_layers", 24) < 2))
    return Refuse("conv_kernel_size must be odd, and needs two layers or more");
  const int64_t buckets = number("position_buckets", -1);
  const int64_t given = number("max_relative_positions", -1);
  if (buckets > 0 &&
      (buckets < 4 ||
       buckets / 2 + 1 >= (given > 0 ? given : number("max_position_embeddings", 512))))
    return Refuse("position_buckets must be at least 4, and below twice the largest distance");
  return absl::OkStatus();
}

}  // namespace

Architecture DebertaV2() {
  return {
      .model_type = "deberta-v2",
      .class_prefix = "DebertaV2",
      .tokenizer_class = "DebertaV2Tokenizer",
      .tensor_prefix = "deberta.",
      .layer_prefix = "encoder.layer.",
      .settings = {kLayers.WithFallback(24),
                   kHiddenSize.WithFallback(1536),
                   kIntermediateSize.WithFallback(6144),
                   kPositions,
                   kDebertaTokenTypes,
                   kAttentionHeads.WithFallback(24),
                   kNormEpsilon.WithFallback(1e-7),
                   kPadId,
                   kVocabularySize.WithFallback(128100),
                   kHiddenDropout,
                   kAttentionDropout,
                   kHeadDropout.Under("cls_dropout"),
                   kRelativeAttention,
                   kAbsolutePositions,
                   kSharesProjections,
                   kProducts,
                   kTableNorm,
                   kLogBuckets,
                   kMaxDistance,
                   kConvolution,
                   kConvolutionActivation,
                   kPoolerActivation},
      // Files have the tables of positions even where the config turns them off.
      .unused_tensors = {"lm_predictions.", "mask_predictions.", "embeddings.position_embeddings.",
                         "embeddings.word_embeddings._weight", "encoder.rel_embeddings.",
                         "encoder.LayerNorm."},
      .classifier = {.dense = "pooler.dense",
                     .out = "classifier",
                     .activation_choice = &kPoolerActivation},
      .layout = DebertaLayout,
      .encode = DebertaEncoder,
      .distance_row = DebertaRow,
      .prepare_config = PrepareDebertaConfig};
}

}  // namespace noflip
