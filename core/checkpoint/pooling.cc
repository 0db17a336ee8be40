#include "core/checkpoint/pooling.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "core/arch/architecture.h"
#include "core/arch/stock_head.h"
#include "core/base/status.h"
#include "core/hub/pooling_file.h"
#include "core/tasks/classify.h"
#include "core/text/json_object.h"

// The added layer has queries and keys of 0, so its attention gives each token the mean of all.
// That mean is scaled up by kMeanScale, and the layer before scales its output down by as much, so
// the residual connection adds only a millionth. Splitting the factor keeps both within fp16's
// range. For a head on the first token, the attention adds nothing. The layer's last norm is the
// head's norm.
//
// Every factor is a power of two, so that the weights can be recovered exactly.

namespace noflip {
namespace {

// With a query and a key of this size, every score is so large that fp32 rounds a bias away.
// MPNet's added layer has no other way to give all tokens one weight.
constexpr float kSwampingValue = 1 << 16;
// Above this, GELU is the identity in fp32.
constexpr double kGeluLinearFrom = 6;

bool HasGeluHead(const Config& config) {
  const std::optional<Activation> activation = StockHeadActivation(config);
  return activation == Activation::kGelu || activation == Activation::kGeluTanh;
}

// Whether the stock head's activation is linear only where its input is positive.
bool NeedsShift(const Config& config) {
  return HasGeluHead(config) || StockHeadActivation(config) == Activation::kRelu;
}

// The stock head's hidden layer scales the states down to where tanh is linear.
float HiddenScale(const Config& config) { return HasGeluHead(config) ? 1 : 1.0F / (1 << 7); }

Tensor Filled(const Shape& shape, float value) {
  return {shape, std::vector<float>(ElementsOf(shape), value)};
}

// Gives each tensor of the layout that `weights` lacks the values with which it changes nothing.
void AddNeutralTensors(const Config& config, int64_t labels, Weights& weights) {
  for (const TensorSpec& spec : LayoutOf(config, labels)) {
    if (!weights.contains(spec.name))
      weights.emplace(spec.name, Filled(spec.shape, spec.kind == TensorSpec::Kind::kScale ? 1 : 0));
  }
}

Tensor Scaled(const Tensor& tensor, float factor) {
  std::vector<float> values(tensor.values().begin(), tensor.values().end());
  for (float& value : values) value *= factor;
  return {tensor.shape(), std::move(values)};
}

Tensor Diagonal(int64_t size, float value) {
  std::vector<float> values(size * size);
  for (int64_t i = 0; i < size; ++i) values[i * size + i] = value;
  return {{size, size}, std::move(values)};
}

// Returns `tensor` with its first values replaced by as many of `values` as fit.
Tensor StartingWith(const Tensor& tensor, std::span<const float> values) {
  std::vector<float> all(tensor.values().begin(), tensor.values().end());
  std::copy_n(values.begin(), std::min(values.size(), all.size()), all.begin());
  return {tensor.shape(), std::move(all)};
}

std::string LayerPrefix(int layer) { return absl::StrCat("layer.", layer, "."); }

void ScaleOutput(int layer, float factor, Weights& weights) {
  for (const char* name : {"out_norm.weight", "out_norm.bias"}) {
    Tensor& tensor = weights.at(LayerPrefix(layer) + name);
    tensor = Scaled(tensor, factor);
  }
}

// A ReLU is linear where its input is positive, and a GELU soon after. So the hidden layer adds
// more than the norm can subtract, and the last layer's bias takes that out again.
void ShiftAboveZero(const Config& config, const Weights& pooled, Weights& stock) {
  const float scale = HiddenScale(config);
  const double floor = HasGeluHead(config) ? kGeluLinearFrom : 0;
  const Tensor& gain = pooled.at("head.norm.weight");
  const Tensor& head = pooled.at("head.out.weight");
  std::vector<float> shift;
  shift.reserve(gain.rows());
  for (int64_t i = 0; i < gain.rows(); ++i) {
    shift.push_back(
        static_cast<float>(floor + scale * (std::abs(gain.values()[i]) * std::sqrt(gain.rows()) +
                                            std::abs(pooled.at("head.norm.bias").values()[i]))));
  }
  std::vector<float> bias;
  for (int64_t label = 0; label < head.rows(); ++label) {
    double sum = pooled.at("head.out.bias").values()[label];
    for (size_t i = 0; i < shift.size(); ++i) sum -= double{head.row(label)[i]} * shift[i] / scale;
    bias.push_back(static_cast<float>(sum));
  }
  stock.at("head.dense.bias") = Tensor(gain.shape(), std::move(shift));
  stock.at("head.out.bias") = Tensor({head.rows()}, std::move(bias));
}

CheckpointPtr WithAddedLayer(const LoadedCheckpoint& pooled) {
  Config config = pooled.config();
  const int layer = config.Int(kLayers);
  const std::string added = LayerPrefix(layer);
  const int64_t hidden = config.Int(kHiddenSize);
  const bool mean = config.pooling == Pooling::kMean;
  config.pooling = Pooling::kStockHead;
  config.Set(kLayers, layer + 1);

  Weights weights = pooled.weights();
  AddNeutralTensors(config, std::ssize(pooled.labels()), weights);
  if (mean) {
    ScaleOutput(layer - 1, 1 / kMeanScale, weights);
    weights.at(added + "value.weight") = weights.at(added + "attention_out.weight") =
        Diagonal(hidden, kMeanScale);
    if (config.architecture->layers_share_bias)
      weights.at(added + "query.bias") = weights.at(added + "key.bias") =
          Filled({hidden}, kSwampingValue);
  }
  weights.at(added + "out_norm.weight") = weights.extract("head.norm.weight").mapped();
  weights.at(added + "out_norm.bias") = weights.extract("head.norm.bias").mapped();
  weights.at("head.dense.weight") = Diagonal(hidden, HiddenScale(config));
  weights.at("head.out.weight") = Scaled(weights.at("head.out.weight"), 1 / HiddenScale(config));
  if (NeedsShift(config)) {
    // The shift rounds the head's bias. So a copy is kept in a matrix that no answer depends on,
    // because the matrix after it is 0.
    weights.at(added + "up.weight") =
        StartingWith(weights.at(added + "up.weight"), weights.at("head.out.bias").values());
    ShiftAboveZero(config, pooled.weights(), weights);
  }
  return pooled.WithConfig(std::move(config), std::move(weights));
}

// Returns null if `stock` cannot be what WithAddedLayer made.
CheckpointPtr WithoutAddedLayer(const CheckpointPtr& stock) {
  Config config = stock->config();
  const int layer = config.Int(kLayers) - 1;
  const std::string added = LayerPrefix(layer);
  const Weights& stored = stock->weights();
  if (layer == 0 || stored.at("head.dense.weight").values()[0] != HiddenScale(config))
    return nullptr;
  const bool mean = stored.at(added + "value.weight").values()[0] != 0;
  config.pooling = mean ? Pooling::kMean : Pooling::kFirstToken;
  config.Set(kLayers, layer);

  Weights weights = stored;
  std::erase_if(weights, [&](const auto& entry) {
    return entry.first.starts_with(added) || entry.first.starts_with("head.dense.");
  });
  if (mean) ScaleOutput(layer - 1, kMeanScale, weights);
  weights.emplace("head.norm.weight", stored.at(added + "out_norm.weight"));
  weights.emplace("head.norm.bias", stored.at(added + "out_norm.bias"));
  weights.at("head.out.weight") = Scaled(stored.at("head.out.weight"), HiddenScale(config));
  if (NeedsShift(config)) {
    weights.at("head.out.bias") =
        StartingWith(stored.at("head.out.bias"), stored.at(added + "up.weight").values());
  }
  return stock->WithConfig(std::move(config), std::move(weights));
}

// ModernBERT's stock head pools by itself and ends in a norm, so it is the pooled head once its
// hidden layer is the identity. That norm has a bias only if all norms do, so the others get zeros.
// The setting for the hidden layer's bias records whether they had any before.
CheckpointPtr WithIdentityLayer(const LoadedCheckpoint& pooled) {
  Config config = pooled.config();
  const Architecture::ClassifierHead& head = config.architecture->classifier;
  config.Set(*head.takes_mean, config.pooling == Pooling::kMean ? 1 : 0);
  config.Set(*head.activation_choice,
             static_cast<double>(std::ranges::find(kActivationNames, "linear") - kActivationNames));
  config.Set(*head.dense_bias, config.Real(*head.norm_bias));
  config.Set(*head.norm_bias, 1);
  config.pooling = Pooling::kStockHead;
  Weights weights = pooled.weights();
  weights.emplace("head.dense.weight", Diagonal(config.Int(kHiddenSize), 1));
  weights.emplace("head.dense_norm.weight", weights.extract("head.norm.weight").mapped());
  weights.emplace("head.dense_norm.bias", weights.extract("head.norm.bias").mapped());
  AddNeutralTensors(config, std::ssize(pooled.labels()), weights);
  return pooled.WithConfig(std::move(config), std::move(weights));
}

// Returns null if `stock` cannot be what WithIdentityLayer made.
CheckpointPtr WithoutIdentityLayer(const CheckpointPtr& stock) {
  Config config = stock->config();
  const Architecture::ClassifierHead& head = config.architecture->classifier;
  if (StockHeadActivation(config) || !config.Is(*head.norm_bias)) return nullptr;
  config.pooling = StockHeadTakesMean(config) ? Pooling::kMean : Pooling::kFirstToken;
  config.Set(*head.norm_bias, config.Real(*head.dense_bias));
  Weights weights;
  for (const TensorSpec& spec : LayoutOf(config, std::ssize(stock->labels())))
    weights.emplace(spec.name, stock->weights().at(absl::StrReplaceAll(
                                   spec.name, {{"head.norm.", "head.dense_norm."}})));
  return stock->WithConfig(std::move(config), std::move(weights));
}

bool PoolsByItself(const Config& config) {
  return config.architecture->classifier.takes_mean != nullptr;
}

}  // namespace

std::string_view NameOf(Pooling pooling) {
  if (pooling == Pooling::kStockHead) return "stock";
  if (HasUnitLength(pooling)) return PoolsByMean(pooling) ? "unit mean" : "unit first token";
  if (IsSetFitHead(pooling)) return PoolsByMean(pooling) ? "raw mean" : "raw first token";
  return PoolsByMean(pooling) ? "mean" : "first token";
}

absl::StatusOr<Pooling> ReadPooling(const Files& files) {
  const auto found = files.find(kPoolingFile);
  if (found == files.end()) return Pooling::kStockHead;
  const absl::StatusOr<nlohmann::json> file = ParseShallowObject(found->second.view());
  RETURN_IF_ERROR(About(kPoolingFile, file.status()));
  // Older versions of sentence-transformers write a flag for each mode, and newer ones its name.
  std::vector<nlohmann::json> modes;
  for (const auto& [key, value] : file->items()) {
    if (key == "pooling_mode")
      modes.push_back(value.is_array() && value.size() == 1 ? value[0] : value);
    if (key.starts_with("pooling_mode_") && IsTruthy(value)) modes.emplace_back(key);
  }
  if (modes.size() != 1) return Pooling::kStockHead;
  if (modes[0] == "mean" || modes[0] == "pooling_mode_mean_tokens") return Pooling::kMean;
  return modes[0] == "cls" || modes[0] == "pooling_mode_cls_token" ? Pooling::kFirstToken
                                                                   : Pooling::kStockHead;
}

CheckpointPtr WithPoolingLayer(const LoadedCheckpoint& pooled) {
  return PoolsByItself(pooled.config()) ? WithIdentityLayer(pooled) : WithAddedLayer(pooled);
}

CheckpointPtr WithoutPoolingLayer(CheckpointPtr stock) {
  if (stock->labels().empty() || !stock->task().traits().pools ||
      stock->config().pooling != Pooling::kStockHead) {
    return stock;
  }
  CheckpointPtr pooled =
      PoolsByItself(stock->config()) ? WithoutIdentityLayer(stock) : WithoutAddedLayer(stock);
  if (!pooled) return stock;
  const CheckpointPtr again = WithPoolingLayer(*pooled);
  const bool intact = std::ranges::all_of(again->weights(), [&](const auto& entry) {
    const std::span<const float> values = stock->weights().at(entry.first).values();
    return values.data() == entry.second.values().data() ||
           std::ranges::equal(values, entry.second.values());
  });
  return intact ? pooled : stock;
}

}  // namespace noflip
