#pragma once

#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/model/encoder.h"
#include "core/train/lessons.h"
#include "core/weights/layout.h"
#include "core/weights/network.h"

namespace noflip {

// The rows of one tensor that training changes.
struct Trainable {
  TensorSpec spec;
  std::vector<int64_t> rows;  // In rising order.
  Matrix weight;              // Those rows, on the device.
  Matrix gradient;            // Of the last batch.
};

// A classifier on a device, being trained. Throws what the kernels throw.
class Learner {
 public:
  // `labels` are start's and then any added ones. What start lacks of the head is drawn from
  // `seed`. Of the embedding tables, only the rows that `lessons` use are loaded.
  Learner(NetworkPtr start, std::vector<std::string> labels, std::span<const Lesson> lessons,
          uint32_t seed, const Kernels& kernels);
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  std::span<const Trainable> trainables() const { return trainables_; }

  // Sets each gradient to that of the batch's mean weighted loss. Returns the mean plain loss.
  double ComputeGradients(std::span<const Lesson* const> batch, std::mt19937 dropout,
                          const std::function<void()>& yield);

  // The start with `values`, one for each trainable, in place of their rows. The embedding rows
  // that were not loaded are multiplied by `idle_decay`.
  NetworkPtr ToNetwork(std::span<const Matrix> values, float idle_decay) const;

 private:
  void LoadTable(const TensorSpec& spec, std::vector<int64_t> rows);
  void LoadWhole(const TensorSpec& spec, std::mt19937& random);
  Value LookUp(Tape& tape, std::string_view table, std::span<const int64_t> rows) const;
  double AddGradients(std::span<const Lesson* const> lessons, double scale, Tape& tape) const;

  const NetworkPtr start_;
  const std::vector<std::string> labels_;
  const Kernels& kernels_;
  Parameters parameters_;
  std::vector<Trainable> trainables_;
};

}  // namespace noflip
