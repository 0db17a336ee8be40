#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/weights/config.h"
#include "core/weights/tensor.h"

namespace noflip {

// One tensor of a network.
struct TensorSpec {
  // The rows of a table are looked up by index. So are a list's, but it is small, and kept whole.
  enum class Kind { kTable, kList, kMatrix, kBias, kScale };

  std::string name;       // The same in every family, such as "layer.0.query.weight".
  std::string file_name;  // What transformers calls it in the family's classifier.
  Shape shape;
  Kind kind = Kind::kMatrix;
  bool in_head = false;    // A bare encoder may lack it.
  bool by_label = false;   // It has a row for each label.
  bool head_rate = false;  // It trains at the head's learning rate.
};

inline constexpr std::string_view kWordTable = "embeddings.word";
inline constexpr std::string_view kPositionTable = "embeddings.position";
inline constexpr std::string_view kTypeTable = "embeddings.type";

// The rows of a parser's lists "decoder.move" and "decoder.position".
inline constexpr int kDecoderMoves = 5;
inline constexpr int kDecoderPositions = 192;

// Every tensor of a network whose head has `labels` rows, in the order of use. Whatever is done to
// weights is a loop over this.
std::vector<TensorSpec> Layout(const Config& config, int64_t labels);

// What transformers puts before the names of the encoder's tensors, such as "bert.".
std::string_view EncoderPrefix(const Config& config);

}  // namespace noflip
