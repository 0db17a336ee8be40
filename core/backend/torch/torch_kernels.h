#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/backend/kernels.h"

namespace noflip {

// What the LibTorch backend's kernels and its whole passes share.

std::unique_ptr<const Kernels> MakeTorchKernels(at::Device device, at::ScalarType precision);

// These two convert without copying the values, unless the tensor is not contiguous.
DeviceTensor FromTorch(const at::Tensor& tensor);
at::Tensor ToTorch(const DeviceTensor& x);

template <typename Number>
at::Tensor ToDevice(std::span<const Number> values, at::Device device) {
  const at::Tensor host = at::empty({std::ssize(values)}, at::dtype<Number>());
  std::ranges::copy(values, host.data_ptr<Number>());
  return host.to(device);
}

// The product has the weight's type, and the result is fp32.
at::Tensor TorchLinear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);
at::Tensor TorchActivate(const at::Tensor& x, Activation activation);

// Gives 0 or the dropout's scale for each of `columns` columns of each of `rows`.
at::Tensor DropFactors(const Dropout& dropout, const at::Tensor& rows, int64_t columns);

// Converts between packed rows and [text, head, token, width], padded to the longest text.
struct Padding {
  Padding(const std::vector<int64_t>& starts, at::Device device);

  at::Tensor Pad(const at::Tensor& x, int64_t heads) const;
  at::Tensor Unpad(const at::Tensor& x) const;

  at::Tensor places;  // For each packed row, its index among the padded ones.
  at::Tensor rows;    // For each [text, token], its packed row.
  at::Tensor beyond;  // For each [text, token], whether it is padding.
};

}  // namespace noflip
