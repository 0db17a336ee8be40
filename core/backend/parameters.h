#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/backend/graph.h"
#include "core/backend/tape.h"

namespace noflip {

// A model's weights on a device, by their names in its layout.
struct Parameters {
  absl::flat_hash_map<std::string, Variable> tensors;
  // Gives rows of an embedding table. The tables are large, so they need not be among `tensors`.
  std::function<Variable(Tape& tape, std::string_view table, std::span<const int64_t> rows)>
      look_up;
  // Vectors that multiply the results of some linear layers, by the layer's name. IA3 learns them.
  absl::flat_hash_map<std::string, Variable> scales;

  // These two apply the tensor `layer`.weight, and `layer`.bias if there is one.
  Variable Linear(Tape& tape, std::string_view layer, const Variable& x,
                  std::optional<Activation> activation = std::nullopt) const;
  Variable Norm(Tape& tape, std::string_view layer, const Variable& x, double epsilon) const;

  // Runs one operation of a graph on its inputs `x`.
  Variable Apply(const Graph::Node& node, std::span<const Variable> x, const PackedBatch& batch,
                 Tape& tape) const;
  // Runs a graph one operation at a time, so that the tape can record it for a backward pass.
  Variable Run(const Graph& graph, const PackedBatch& batch, Tape& tape,
               Variable* state = nullptr) const;
};

}  // namespace noflip
