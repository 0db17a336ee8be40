#pragma once

#include <string_view>

#include "core/checkpoint/checkpoint.h"

// A classifier with noflip's pooled head is stored and exported as a stock sequence classifier. Its
// head, and for most families one more layer, are set so that they compute the pooled head.

namespace noflip {

// "stock", "mean" or "first token". For SetFit's heads, "raw " or "unit " comes before those two.
std::string_view NameOf(Pooling pooling);

// The pooling that an encoder's sentence-transformers config names. It is kStockHead if the folder
// has no such config, or pools in another way.
absl::StatusOr<Pooling> ReadPooling(const Files& files);

// Returns the stock classifier whose logits are those of `pooled`, up to rounding.
CheckpointPtr WithPoolingLayer(const LoadedCheckpoint& pooled);

// Undoes WithPoolingLayer, to the bit. Any other checkpoint is returned as it is, including an
// export that someone has trained further.
CheckpointPtr WithoutPoolingLayer(CheckpointPtr stock);

}  // namespace noflip
