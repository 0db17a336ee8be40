#include "core/arch/stock_head.h"

namespace noflip {

bool StockHeadTakesMean(const EncoderConfig& config) {
  const Setting* mean = config.architecture->classifier.takes_mean;
  return mean != nullptr && config.Is(*mean);
}

std::optional<Activation> StockHeadActivation(const EncoderConfig& config) {
  const Architecture::ClassifierHead& head = config.architecture->classifier;
  return head.activation_choice != nullptr ? ActivationAt(config.Int(*head.activation_choice))
                                           : head.activation;
}

Layout StockHiddenLayout(const EncoderConfig& config) {
  const Architecture::ClassifierHead& head = config.architecture->classifier;
  const int64_t hidden = config.Int(kHiddenSize);
  Layout layout;
  AddLayer(layout, {"head.dense", std::string(head.dense), {hidden, hidden}},
           head.dense_bias == nullptr || config.Is(*head.dense_bias));
  if (!head.norm.empty())
    AddLayer(layout, {"head.dense_norm", std::string(head.norm), {hidden}},
             config.Is(*head.norm_bias));
  return layout;
}

Graph::Id StockHiddenLayer(const EncoderConfig& config, Graph::Id x, Graph& graph) {
  const Architecture::ClassifierHead& head = config.architecture->classifier;
  if (head.drops_input) x = graph.Drop(x, config.Real(kHeadDropout));
  x = graph.Linear("head.dense", x, StockHeadActivation(config));
  return head.norm.empty() ? x : graph.Norm("head.dense_norm", x, config.Real(kNormEpsilon));
}

}  // namespace noflip
