#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend/backend.h"
#include "core/checkpoint/checkpoint.h"
#include "core/train/train.h"

namespace noflip {

// The rows of one tensor that training changes.
struct TrainableTensor {
  TensorSpec spec;
  std::vector<int64_t> rows;          // In rising order.
  DeviceTensor weight;                // Those rows, on the device.
  std::shared_ptr<DeviceTensor> sum;  // Where a backward pass adds the whole tensor's gradient.
  DeviceTensor gradient;              // Of those rows, for the last batch.
  bool decays = false;
};

// A checkpoint on a device, being trained. Throws what the kernels throw.
class Trainer {
 public:
  // `labels` are those of `start`, and then any added ones. What `start` lacks of the head is drawn
  // from `seed`, unless `auxiliary` has a probe. Of the embedding tables, only the rows that
  // `examples` use are loaded.
  Trainer(CheckpointPtr start, std::vector<std::string> labels,
          std::span<const EncodedExample> examples, uint32_t seed, const Kernels& kernels,
          const AuxiliaryInputs& auxiliary = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  std::span<TrainableTensor> trainables() { return trainables_; }
  // What the forward pass reads.
  Parameters& parameters() { return parameters_; }
  bool adds_labels() const { return labels_.size() > start_->labels().size(); }

  // Both change trainables(), so they come before the first step.
  void Freeze(const std::function<bool(const TensorSpec&)>& frozen);
  // Learns a factor for each output of a linear layer, from 1, as a tensor under the layer's name.
  void AddScale(const std::string& layer);

  // The rows of `trainable`, taken from other tensors of the start's shapes.
  DeviceTensor UploadRows(const Weights& weights, const TrainableTensor& trainable) const;

  // Sets each gradient to that of the batch's mean weighted loss. Returns the mean, over the batch,
  // of the unweighted loss of an action. Without a `dropout` generator, nothing is dropped.
  double ComputeGradients(std::span<const EncodedExample> batch,
                          std::optional<std::mt19937> dropout, const Yield& yield);

  // The start with `values`, one for each trainable, in place of their rows. In an embedding table
  // that decays, the rows that were not loaded are multiplied by `idle_decay`.
  CheckpointPtr ToCheckpoint(std::span<const DeviceTensor> values, float idle_decay) const;

 private:
  void LoadTable(const TensorSpec& spec, std::vector<int64_t> rows);
  void LoadWhole(const TensorSpec& spec, const LoadedCheckpoint& from, std::mt19937& random);
  Variable Track(const TensorSpec& spec, const DeviceTensor& whole, std::vector<int64_t> rows);
  Variable LookUp(Tape& tape, std::string_view table, std::span<const int64_t> rows) const;

  const CheckpointPtr start_;
  const std::vector<std::string> labels_;
  const std::vector<LabelMap> heads_;
  const Kernels& kernels_;
  const Graph graph_ = start_->task().BuildGraph(start_->config());
  Parameters parameters_;
  std::map<std::string, std::vector<int64_t>, std::less<>> loaded_rows_;  // Of each table.
  std::vector<TrainableTensor> trainables_;
};

}  // namespace noflip
