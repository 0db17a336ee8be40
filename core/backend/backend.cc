#include "core/backend/backend.h"

#include <algorithm>
#include <numeric>

namespace noflip {

DeviceModel::DeviceModel(std::shared_ptr<const WeightReader> weights,
                         absl::FunctionRef<std::vector<DeviceTensor>(const Layout&)> load) {
  Layout tables;
  Layout others;
  for (const TensorSpec& spec : weights->layout()) {
    (spec.kind == TensorSpec::Kind::kEmbedding ? tables : others).push_back(spec);
  }
  for (size_t i = 0; const DeviceTensor& tensor : load(others)) {
    parameters_.tensors[others[i++].name] = {tensor};
  }
  parameters_.look_up = [weights = std::move(weights), tables](Tape& tape, std::string_view table,
                                                               std::span<const int64_t> rows) {
    const TensorSpec& spec = *std::ranges::find(tables, table, &TensorSpec::name);
    const int64_t width = spec.columns();
    std::vector<float> values(rows.size() * width);
    for (size_t i = 0; i < rows.size(); ++i) {
      weights->ReadRows(spec, rows[i], std::span(values).subspan(i * width, width));
    }
    return Variable{tape.kernels().Upload(values, width)};
  };
}

size_t DeviceModel::bytes() const {
  size_t bytes = 0;
  for (const auto& [name, tensor] : parameters_.tensors) bytes += tensor.value.bytes();
  return bytes;
}

std::vector<std::vector<size_t>> GroupByLength(std::span<const size_t> lengths, size_t max_tokens) {
  std::vector<size_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return lengths[index]; });
  std::vector<std::vector<size_t>> groups;
  for (const size_t index : order) {
    if (groups.empty() || (groups.back().size() + 1) * lengths[index] > max_tokens)
      groups.emplace_back();
    groups.back().push_back(index);
  }
  return groups;
}

}  // namespace noflip
