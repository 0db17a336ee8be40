#include "core/train/trainer.h"

#include <algorithm>
#include <numeric>

#include "core/arch/architecture.h"
#include "core/train/examples.h"
#include "core/train/random.h"

namespace noflip {
namespace {

// A longer batch takes several passes, which bounds the memory that their activations need.
constexpr size_t kTokensPerPass = 2048;

// The standard deviation of a new tensor's values. The rows of a small embedding are added to
// projected states, so they start about as large as those.
float InitialDeviation(const TensorSpec& spec) {
  return spec.kind == TensorSpec::Kind::kSmallEmbedding ? 0.2F : 0.02F;
}

// The rows of an embedding table that the examples look up.
std::vector<int64_t> UsedRows(const TensorSpec& table, const Graph& graph, const Config& config,
                              std::span<const EncodedExample> examples) {
  const PackedBatch::Input input =
      std::ranges::find(graph.nodes(), table.name, &Graph::Node::weights)->input;
  std::vector<bool> used(table.shape[0]);
  for (const EncodedExample& example : examples) {
    const Encoding* text = &example.text;
    const PackedBatch packed = Pack(config, {&text, 1});
    for (const int64_t row : packed.inputs[input]) used[row] = true;
    // A method may make other texts of the same length, in which every position counts.
    if (input == PackedBatch::kPositions)
      std::fill_n(used.begin() + FirstPosition(config), text->ids.size(), true);
  }
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < table.shape[0]; ++row) {
    if (used[row]) rows.push_back(row);
  }
  return rows;
}

// As much of the tensor as `checkpoint` has.
std::vector<float> ValuesIn(const LoadedCheckpoint& checkpoint, const TensorSpec& spec) {
  const auto found = checkpoint.weights().find(spec.name);
  if (found == checkpoint.weights().end()) return {};
  return {found->second.values().begin(), found->second.values().end()};
}

std::vector<int64_t> RowsBetween(int64_t first, int64_t end) {
  std::vector<int64_t> rows(end - first);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

}  // namespace

Trainer::Trainer(CheckpointPtr start, std::vector<std::string> labels,
                 std::span<const EncodedExample> examples, uint32_t seed, const Kernels& kernels,
                 const AuxiliaryInputs& auxiliary)
    : start_(std::move(start)),
      labels_(std::move(labels)),
      heads_(HeadsOf(labels_, auxiliary.second_head)),
      kernels_(kernels),
      parameters_{.look_up = std::bind_front(&Trainer::LookUp, this)} {
  std::mt19937 random = RandomFor(seed, RandomStream::kHead);
  for (const TensorSpec& spec : LayoutOf(start_->config(), std::ssize(labels_))) {
    if (spec.kind == TensorSpec::Kind::kEmbedding) {
      LoadTable(spec, UsedRows(spec, graph_, start_->config(), examples));
    } else {
      LoadWhole(spec, auxiliary.probe ? *auxiliary.probe : *start_, random);
    }
  }
}

DeviceTensor Trainer::UploadRows(const Weights& weights, const TrainableTensor& trainable) const {
  const Tensor& tensor = weights.at(trainable.spec.name);
  std::vector<float> values;
  for (const int64_t row : trainable.rows) {
    values.insert(values.end(), tensor.row(row).begin(), tensor.row(row).end());
  }
  return kernels_.Upload(values, tensor.columns());
}

// `rows` are the last of those that `whole` holds.
Variable Trainer::Track(const TensorSpec& spec, const DeviceTensor& whole,
                        std::vector<int64_t> rows) {
  const DeviceTensor weight = whole.RowsFrom(whole.rows - std::ssize(rows));
  trainables_.push_back({.spec = spec,
                         .rows = std::move(rows),
                         .weight = weight,
                         .sum = std::make_shared<DeviceTensor>(),
                         .decays = spec.kind == TensorSpec::Kind::kMatrix ||
                                   spec.kind == TensorSpec::Kind::kEmbedding});
  return {whole, trainables_.back().sum};
}

void Trainer::LoadTable(const TensorSpec& spec, std::vector<int64_t> rows) {
  loaded_rows_[spec.name] = rows;
  const DeviceTensor loaded = UploadRows(start_->weights(), {spec, rows});
  parameters_.tensors[spec.name] = Track(spec, loaded, std::move(rows));
}

void Trainer::LoadWhole(const TensorSpec& spec, const LoadedCheckpoint& from,
                        std::mt19937& random) {
  std::vector<float> values = ValuesIn(from, spec);
  std::normal_distribution<float> normal(0, InitialDeviation(spec));
  const int64_t size = ElementsOf(spec.shape);
  if (spec.kind == TensorSpec::Kind::kBias) values.resize(size, 0);
  if (spec.kind == TensorSpec::Kind::kScale) values.resize(size, 1);
  while (std::ssize(values) < size) values.push_back(normal(random));
  const DeviceTensor weight = kernels_.Upload(values, size / spec.shape[0]);
  const int64_t frozen = spec.by_label && adds_labels() ? std::ssize(start_->labels()) : 0;
  parameters_.tensors[spec.name] = Track(spec, weight, RowsBetween(frozen, weight.rows));
}

void Trainer::Freeze(const std::function<bool(const TensorSpec&)>& frozen) {
  for (const TrainableTensor& trainable : trainables_) {
    if (frozen(trainable.spec)) parameters_.tensors.at(trainable.spec.name).gradient = nullptr;
  }
  std::erase_if(trainables_,
                [&](const TrainableTensor& trainable) { return frozen(trainable.spec); });
}

void Trainer::AddScale(const std::string& layer) {
  const int64_t outputs = parameters_.tensors.at(layer + ".weight").value.rows;
  parameters_.scales[layer] =
      Track({.name = layer, .shape = {outputs}, .kind = TensorSpec::Kind::kScale},
            kernels_.Upload(std::vector<float>(outputs, 1), 1), RowsBetween(0, outputs));
}

Variable Trainer::LookUp(Tape& tape, std::string_view table, std::span<const int64_t> rows) const {
  const std::vector<int64_t>& loaded = loaded_rows_.find(table)->second;
  std::vector<int64_t> places;
  places.reserve(rows.size());
  for (const int64_t row : rows) {
    places.push_back(std::ranges::lower_bound(loaded, row) - loaded.begin());
  }
  return tape.Gather(parameters_.tensors.at(table), std::move(places));
}

double Trainer::ComputeGradients(std::span<const EncodedExample> batch,
                                 std::optional<std::mt19937> dropout, const Yield& yield) {
  for (TrainableTensor& trainable : trainables_) trainable.gradient = {};
  const double scale = 1 / static_cast<double>(batch.size());
  double loss = 0;
  for (const std::vector<size_t>& group :
       GroupByLength(LengthsOf(TextsOf(batch)), kTokensPerPass)) {
    const std::vector<EncodedExample> examples = Select(batch, group);
    const PackedBatch packed = Pack(start_->config(), TextsOf(examples));
    std::optional<uint32_t> seed;
    if (dropout) seed = (*dropout)();
    Tape tape(kernels_, yield, /*training=*/true, seed);
    loss += start_->task().Loss(
        {start_->config(), packed, parameters_.Run(graph_, packed, tape), parameters_, tape},
        heads_, examples, scale);
    tape.Backward();
  }
  for (TrainableTensor& trainable : trainables_) {
    DeviceTensor whole = std::exchange(*trainable.sum, {});
    // A batch of first actions alone does not reach all of a decoder.
    if (whole.empty()) whole = kernels_.Zeros(trainable.weight.rows, trainable.weight.columns);
    // The first rows of a head may be frozen.
    trainable.gradient = whole.RowsFrom(whole.rows - trainable.weight.rows);
  }
  return loss * scale;
}

CheckpointPtr Trainer::ToCheckpoint(std::span<const DeviceTensor> values, float idle_decay) const {
  Weights weights = start_->weights();
  for (size_t i = 0; i < trainables_.size(); ++i) {
    const TensorSpec& spec = trainables_[i].spec;
    std::vector<float> whole = ValuesIn(*start_, spec);
    whole.resize(ElementsOf(spec.shape));
    if (spec.kind == TensorSpec::Kind::kEmbedding && trainables_[i].decays) {
      for (float& value : whole) value *= idle_decay;
    }
    const std::vector<float> trained = kernels_.Download(values[i]);
    const int64_t columns = values[i].columns;
    for (int64_t place = 0; const int64_t row : trainables_[i].rows) {
      std::copy_n(&trained[place++ * columns], columns, &whole[row * columns]);
    }
    weights.insert_or_assign(spec.name, Tensor(spec.shape, std::move(whole)));
  }
  return start_->With(labels_, std::move(weights));
}

}  // namespace noflip
