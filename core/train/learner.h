#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/model/encoder.h"
#include "core/train/lessons.h"
#include "core/train/random.h"
#include "core/weights/layout.h"
#include "core/weights/network.h"

namespace noflip {

// The rows of one tensor that training changes.
struct Trainable {
  TensorSpec spec;
  std::vector<int64_t> rows;    // In rising order.
  Matrix weight;                // Those rows, on the device.
  std::shared_ptr<Matrix> sum;  // Where a backward pass adds the whole tensor's gradient.
  Matrix gradient;              // Of those rows, for the last batch.
  bool decays = false;
};

// A network on a device, being trained. Throws what the kernels throw.
class Learner {
 public:
  // `labels` are start's and then any added ones. What start lacks of the head is drawn from
  // `seed`. Of the embedding tables, only the rows that `lessons` use are loaded.
  // `second_head` is as in Guidance.
  Learner(NetworkPtr start, std::vector<std::string> labels, std::span<const Lesson> lessons,
          uint32_t seed, const Kernels& kernels, size_t second_head = 0);
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  std::span<Trainable> trainables() { return trainables_; }
  // What the forward pass reads.
  Parameters& parameters() { return parameters_; }
  bool adds_labels() const { return labels_.size() > start_->labels().size(); }

  // Both change trainables(), so they come before the first step.
  void Freeze(const std::function<bool(const TensorSpec&)>& frozen);
  // Learns a factor for each output of a linear map, from 1, as a tensor under the map's name.
  void AddScale(const std::string& map);

  // The rows of `trainable`, taken from other tensors of the start's shapes.
  Matrix UploadRows(const Weights& weights, const Trainable& trainable) const;

  // Sets each gradient to that of the batch's mean weighted loss. Returns the mean, over the batch,
  // of the plain loss of a move.
  double ComputeGradients(std::span<const Lesson> batch, std::mt19937 dropout,
                          const std::function<void()>& yield);

  // The start with `values`, one for each trainable, in place of their rows. In an embedding table
  // that decays, the rows that were not loaded are multiplied by `idle_decay`.
  NetworkPtr ToNetwork(std::span<const Matrix> values, float idle_decay) const;

 private:
  void LoadTable(const TensorSpec& spec, std::vector<int64_t> rows);
  void LoadWhole(const TensorSpec& spec, std::mt19937& random);
  Value Track(const TensorSpec& spec, const Matrix& whole, std::vector<int64_t> rows);
  Value LookUp(Tape& tape, std::string_view table, std::span<const int64_t> rows) const;

  const NetworkPtr start_;
  const std::vector<std::string> labels_;
  const std::vector<Head> heads_;
  const Kernels& kernels_;
  Parameters parameters_;
  std::map<std::string, std::vector<int64_t>, std::less<>> loaded_rows_;  // Of each table.
  std::vector<Trainable> trainables_;
};

}  // namespace noflip
