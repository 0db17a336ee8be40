#pragma once

#include <optional>

#include "core/arch/architecture.h"

// The hidden layer of transformers' own classifiers, as Architecture::ClassifierHead describes it.
namespace noflip {

// Whether it reads the mean of a text's tokens, and not the first.
bool StockHeadTakesMean(const EncoderConfig& config);

std::optional<Activation> StockHeadActivation(const EncoderConfig& config);

// The layer "head.dense", and "head.dense_norm" where the family has it.
Layout StockHiddenLayout(const EncoderConfig& config);
Graph::Id StockHiddenLayer(const EncoderConfig& config, Graph::Id x, Graph& graph);

}  // namespace noflip
