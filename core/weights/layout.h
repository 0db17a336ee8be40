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
  enum class Kind { kTable, kMatrix, kBias, kScale };  // A table's rows are looked up by index.

  std::string name;       // The same in every family, such as "layer.0.query.weight".
  std::string file_name;  // What transformers calls it in the family's classifier.
  Shape shape;
  Kind kind = Kind::kMatrix;
  bool in_head = false;   // A bare encoder may lack it.
  bool by_label = false;  // It has a row for each label.
};

inline constexpr std::string_view kWordTable = "embeddings.word";
inline constexpr std::string_view kPositionTable = "embeddings.position";
inline constexpr std::string_view kTypeTable = "embeddings.type";

// Every tensor of a classifier with `labels` labels, in the order of use. Whatever is done to
// weights is a loop over this.
std::vector<TensorSpec> Layout(const Config& config, int64_t labels);

// What transformers puts before the names of the encoder's tensors, such as "bert.".
std::string_view EncoderPrefix(const Config& config);

}  // namespace noflip
