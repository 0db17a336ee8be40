#pragma once

namespace noflip {

// Where a sentence-transformers model says how it pools the states of a text's tokens.
inline constexpr const char* kPoolingFile = "1_Pooling/config.json";

}  // namespace noflip
