#include "core/model/inference.h"

#include <algorithm>

#include "core/model/classifier.h"
#include "core/weights/plane.h"

namespace noflip {

template <typename Mixed>
Parameters PrepareForInference(const Mixed& weights, const Kernels& kernels) {
  std::vector<TensorSpec> tables;
  std::vector<std::string> names;
  std::vector<WeightSource> sources;
  for (const TensorSpec& spec : weights.layout()) {
    if (spec.kind == TensorSpec::Kind::kTable) {
      tables.push_back(spec);
      continue;
    }
    names.push_back(spec.name);
    sources.push_back({.rows = spec.shape[0],
                       .columns = ElementsOf(spec.shape) / spec.shape[0],
                       .for_linear = spec.kind == TensorSpec::Kind::kMatrix,
                       .read = [&weights, spec](int64_t first_row, std::span<float> out) {
                         weights.ReadRows(spec, first_row, out);
                       }});
  }

  Parameters parameters{.config = weights.network().config()};
  for (size_t i = 0; const Matrix& matrix : kernels.Prepare(sources)) {
    parameters.tensors[names[i++]] = {matrix};
  }
  parameters.look_up = [&weights, &kernels, tables](Tape& /*tape*/, std::string_view table,
                                                    std::span<const int64_t> rows) {
    const TensorSpec& spec = *std::ranges::find(tables, table, &TensorSpec::name);
    const int64_t width = spec.shape[1];
    std::vector<float> values(rows.size() * width);
    for (size_t i = 0; i < rows.size(); ++i) {
      weights.ReadRows(spec, rows[i], std::span(values).subspan(i * width, width));
    }
    return Value{kernels.Upload(values, width)};
  };
  return parameters;
}

template Parameters PrepareForInference(const BlendedWeights&, const Kernels&);
template Parameters PrepareForInference(const PlaneWeights&, const Kernels&);

std::vector<float> InferLogits(const Parameters& parameters, std::span<const Encoding* const> texts,
                               const Kernels& kernels, const std::function<void()>& yield) {
  Tape tape(kernels, yield);
  return kernels.Download(
      ClassifierLogits(parameters, Pack(parameters.config, texts), tape).matrix);
}

}  // namespace noflip
