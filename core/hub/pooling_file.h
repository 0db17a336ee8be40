#pragma once

namespace noflip {

// Where a sentence-transformers model says how it pools the states of a text's tokens.
inline constexpr const char* kPoolingFile = "1_Pooling/config.json";

// A SetFit model is such a model with a head. SetFit pickles the head, and noflip reads it only
// once it has been converted.
inline constexpr const char* kSetFitPickle = "model_head.pkl";
inline constexpr const char* kSetFitHeadFile = "model_head.safetensors";

}  // namespace noflip
