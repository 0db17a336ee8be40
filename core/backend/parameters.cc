#include "core/backend/parameters.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/backend/host_operations.h"

namespace noflip {
namespace {

Variable BiasOf(const Parameters& parameters, std::string_view layer, const Variable& weight,
                const Tape& tape) {
  const auto found = parameters.tensors.find(absl::StrCat(layer, ".bias"));
  return found != parameters.tensors.end() ? found->second
                                           : Variable{tape.kernels().Zeros(weight.value.rows, 1)};
}

// The starts of a matrix that has one row for each text.
std::vector<int64_t> OneRowEach(const PackedBatch& batch) {
  std::vector<int64_t> starts(batch.starts.size());
  std::iota(starts.begin(), starts.end(), 0);
  return starts;
}

Variable RunAttention(const Graph::Node& node, std::span<const Variable> x,
                      const PackedBatch& batch, Tape& tape) {
  const Graph::Attention& attention = node.attention;
  std::array<Variable, 3> distances;
  for (size_t i = 0, next = 3; i < distances.size(); ++i) {
    if (attention.distances()[i]) distances[i] = x[next++];
  }
  return tape.Attend(x[0], x[1], x[2],
                     {node.per_text ? OneRowEach(batch) : batch.starts,
                      batch.starts,
                      attention.heads,
                      {attention.dropout},
                      attention.window,
                      attention.terms},
                     distances);
}

}  // namespace

Variable Parameters::Linear(Tape& tape, std::string_view layer, const Variable& x,
                            std::optional<Activation> activation) const {
  const Variable& weight = tensors.at(absl::StrCat(layer, ".weight"));
  const Variable bias = BiasOf(*this, layer, weight, tape);
  const auto scale = scales.find(layer);
  if (activation && scale == scales.end())
    return tape.LinearThenActivate(x, weight, bias, *activation);
  Variable y = tape.Linear(x, weight, bias);
  if (scale != scales.end()) y = tape.Scale(y, scale->second);
  return activation ? tape.Activate(y, *activation) : y;
}

Variable Parameters::Norm(Tape& tape, std::string_view layer, const Variable& x,
                          double epsilon) const {
  const Variable& weight = tensors.at(absl::StrCat(layer, ".weight"));
  return tape.Norm(x, weight, BiasOf(*this, layer, weight, tape), epsilon);
}

Variable Parameters::Apply(const Graph::Node& node, std::span<const Variable> x,
                           const PackedBatch& batch, Tape& tape) const {
  switch (node.op) {
    case Graph::Op::kEmbed:
      return look_up(tape, node.weights, batch.inputs[node.input]);
    case Graph::Op::kLinear:
      return Linear(tape, node.weights, x[0], node.activation);
    case Graph::Op::kNorm:
      return Norm(tape, node.weights, x[0], node.epsilon);
    case Graph::Op::kAttend:
      return RunAttention(node, x, batch, tape);
    case Graph::Op::kAdd:
      return tape.Add(x[0], x[1]);
    case Graph::Op::kMultiply:
      return tape.Multiply(x[0], x[1]);
    case Graph::Op::kDrop:
      return tape.Drop(x[0], node.dropout);
    case Graph::Op::kTurns:
      return {RotaryTurns(tape.kernels(), batch.inputs[PackedBatch::kPositions], node.size,
                          node.theta)};
    case Graph::Op::kRotate:
      return tape.Rotate(x[0], x[1].value);
    case Graph::Op::kNeighbours:
      return Neighbours(tape, x[0], batch.starts, node.size);
    case Graph::Op::kUnitLength:
      return UnitLength(tape, x[0]);
    case Graph::Op::kFirstToken:
      return tape.Gather(x[0], {batch.starts.begin(), batch.starts.end() - 1});
    case Graph::Op::kMeanOfTokens:
      break;
  }
  // A query of zeros attends to every token alike, which gives their mean.
  const Variable zeros = {tape.kernels().Zeros(batch.texts(), x[0].value.columns)};
  return tape.Attend(zeros, {x[0].value}, x[0], {OneRowEach(batch), batch.starts});
}

Variable Parameters::Run(const Graph& graph, const PackedBatch& batch, Tape& tape,
                         Variable* state) const {
  return graph.Evaluate<Variable>(
      [&](const Graph::Node& node, std::span<const Variable> x) {
        return Apply(node, x, batch, tape);
      },
      state);
}

}  // namespace noflip
