#pragma once

#include <cstdint>

#include "core/backend/kernels.h"

namespace noflip {

// Arithmetic along `size` adjacent values, on one thread. Outputs may be inputs.
struct RowFunctions {
  void (*add)(const float* a, const float* b, int64_t size, float* y);
  void (*subtract)(const float* a, const float* b, int64_t size, float* y);
  void (*multiply)(const float* a, const float* b, int64_t size, float* y);
  // One head of Kernels::Rotate, which is 2 * `half` wide. `direction` is 1, or -1 for the inverse.
  void (*rotate)(const float* x, const float* turns, int64_t half, float direction, float* y);
  void (*drop)(const float* x, int64_t size, const Dropout& dropout, int64_t row, float* y);

  // y = f(x), or with `dy` given, dy * f'(x).
  void (*activate)(const float* x, const float* dy, int64_t size, Activation activation, float* y);

  void (*norm)(const float* x, const float* weight, const float* bias, int64_t size, float epsilon,
               float* y);
  // `dweight` gets this row's share of the weight's gradient.
  void (*norm_backward)(const float* x, const float* weight, const float* dy, int64_t size,
                        float epsilon, float* dx, float* dweight);

  // x = softmax(scale * x), and the gradient `d` of that result `y` turned into that of x.
  void (*softmax)(float* x, int64_t size, float scale);
  void (*softmax_backward)(const float* y, int64_t size, float scale, float* d);

  float (*sum_of_squares)(const float* x, int64_t size);
  void (*move_towards)(float* x, const float* target, int64_t size, float share);
  void (*add_product)(float* x, const float* a, const float* b, int64_t size, float scale);
  void (*adam_w)(float* weight, const float* gradient, float* first, float* second, int64_t size,
                 AdamStep step);
};

// The functions for the widest vectors that the processor has.
const RowFunctions& BestRowFunctions();

}  // namespace noflip
