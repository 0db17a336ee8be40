#include "core/backend/parameters.h"

#include <numeric>

#include "absl/strings/str_cat.h"

namespace noflip {

Variable Parameters::Linear(Tape& tape, std::string_view layer, const Variable& x,
                            std::optional<Activation> activation) const {
  const Variable& weight = tensors.at(absl::StrCat(layer, ".weight"));
  const Variable& bias = tensors.at(absl::StrCat(layer, ".bias"));
  const auto scale = scales.find(layer);
  if (activation && scale == scales.end())
    return tape.LinearThenActivate(x, weight, bias, *activation);
  Variable y = tape.Linear(x, weight, bias);
  if (scale != scales.end()) y = tape.Scale(y, scale->second);
  return activation ? tape.Activate(y, *activation) : y;
}

Variable Parameters::Norm(Tape& tape, std::string_view layer, const Variable& x,
                          double epsilon) const {
  return tape.Norm(x, tensors.at(absl::StrCat(layer, ".weight")),
                   tensors.at(absl::StrCat(layer, ".bias")), epsilon);
}

Variable Parameters::Run(const Graph& graph, const PackedBatch& batch, Tape& tape,
                         Variable* state) const {
  std::vector<int64_t> one_each(batch.starts.size());
  std::iota(one_each.begin(), one_each.end(), 0);
  const auto run = [&](const Graph::Node& node, std::span<const Variable> x) {
    switch (node.op) {
      case Graph::Op::kEmbed:
        return look_up(tape, node.weights, batch.inputs[node.input]);
      case Graph::Op::kLinear:
        return Linear(tape, node.weights, x[0], node.activation);
      case Graph::Op::kNorm:
        return Norm(tape, node.weights, x[0], node.epsilon);
      case Graph::Op::kAttend:
        return tape.Attend(
            x[0], x[1], x[2],
            {node.per_text ? one_each : batch.starts, batch.starts, node.heads, {node.dropout}});
      case Graph::Op::kAdd:
        return tape.Add(x[0], x[1]);
      case Graph::Op::kDrop:
        return tape.Drop(x[0], node.dropout);
      case Graph::Op::kFirstToken:
        return tape.Gather(x[0], {batch.starts.begin(), batch.starts.end() - 1});
      case Graph::Op::kMeanOfTokens:
        break;
    }
    // A query of zeros attends to every token alike, which gives their mean.
    const Variable zeros = {tape.kernels().Zeros(batch.texts(), x[0].value.columns)};
    return tape.Attend(zeros, {x[0].value}, x[0], {one_each, batch.starts});
  };
  return graph.Evaluate<Variable>(run, state);
}

}  // namespace noflip
