#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/model/packing.h"
#include "core/model/tape.h"
#include "core/weights/config.h"

namespace noflip {

// A network's weights on a device, as a model reads them.
struct Parameters {
  Config config;
  absl::flat_hash_map<std::string, Value> tensors;  // By their names in layout.h.
  // Rows of an embedding table. The tables are large, so they need not be among `tensors`.
  std::function<Value(Tape& tape, std::string_view table, std::span<const int64_t> rows)> look_up;
  // Vectors that multiply the results of some linear maps, by the map's name.
  absl::flat_hash_map<std::string, Value> scales;

  // Applies the tensors `name`.weight and `name`.bias.
  Value Linear(Tape& tape, std::string_view name, const Value& x) const;
  Value LinearThenActivate(Tape& tape, std::string_view name, const Value& x,
                           Activation activation) const;
  Value Norm(Tape& tape, std::string_view name, const Value& x) const;
};

enum class Tokens { kAll, kFirstOfEachText };

// The last layer's state of the `wanted` tokens, one in each row.
Value RunEncoder(const Parameters& parameters, const PackedTexts& texts, Tokens wanted, Tape& tape);

// The mean of each text's states, one in each row.
Value MeanStates(const Parameters& parameters, const PackedTexts& texts, Tape& tape);

}  // namespace noflip
