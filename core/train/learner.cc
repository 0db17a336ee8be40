#include "core/train/learner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/model/task.h"

namespace noflip {
namespace {

// A longer batch takes several passes, which bounds the memory that their activations need.
constexpr size_t kTokensPerPass = 2048;

// Of a new tensor's values. A list's rows are added to projected states, and start about as large.
float InitialDeviation(const TensorSpec& spec) {
  return spec.kind == TensorSpec::Kind::kList ? 0.2F : 0.02F;
}

std::vector<int64_t> UsedRows(const TensorSpec& table, const Config& config,
                              std::span<const Lesson> lessons) {
  std::vector<bool> used(table.shape[0]);
  for (const Lesson& lesson : lessons) {
    const Encoding* text = &lesson.text;
    const PackedTexts packed = Pack(config, {&text, 1});
    for (const int64_t row : packed.RowsIn(table.name)) used[row] = true;
    // A method may make other texts of the same length.
    if (table.name == kPositionTable) {
      std::fill_n(used.begin() + config.first_position(), text->ids.size(), true);
    }
  }
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < table.shape[0]; ++row) {
    if (used[row]) rows.push_back(row);
  }
  return rows;
}

// As much of the tensor as `network` has.
std::vector<float> ValuesIn(const Network& network, const TensorSpec& spec) {
  const auto found = network.weights().find(spec.name);
  if (found == network.weights().end()) return {};
  return {found->second.values().begin(), found->second.values().end()};
}

std::vector<int64_t> RowsBetween(int64_t first, int64_t end) {
  std::vector<int64_t> rows(end - first);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

}  // namespace

Learner::Learner(NetworkPtr start, std::vector<std::string> labels, std::span<const Lesson> lessons,
                 uint32_t seed, const Kernels& kernels, size_t second_head)
    : start_(std::move(start)),
      labels_(std::move(labels)),
      heads_(HeadsOf(labels_, second_head)),
      kernels_(kernels),
      parameters_{.config = start_->config(), .look_up = std::bind_front(&Learner::LookUp, this)} {
  std::mt19937 random = RandomFor(seed, Draw::kHead);
  for (const TensorSpec& spec : Layout(start_->config(), std::ssize(labels_))) {
    if (spec.kind == TensorSpec::Kind::kTable) {
      LoadTable(spec, UsedRows(spec, start_->config(), lessons));
    } else {
      LoadWhole(spec, random);
    }
  }
}

Matrix Learner::UploadRows(const Weights& weights, const Trainable& trainable) const {
  const Tensor& tensor = weights.at(trainable.spec.name);
  std::vector<float> values;
  for (const int64_t row : trainable.rows) {
    values.insert(values.end(), tensor.row(row).begin(), tensor.row(row).end());
  }
  return kernels_.Upload(values, tensor.columns());
}

// `rows` are the last of those that `whole` holds.
Value Learner::Track(const TensorSpec& spec, const Matrix& whole, std::vector<int64_t> rows) {
  const Matrix weight = whole.RowsFrom(whole.rows - std::ssize(rows));
  trainables_.push_back(
      {.spec = spec,
       .rows = std::move(rows),
       .weight = weight,
       .sum = std::make_shared<Matrix>(),
       .decays = spec.kind == TensorSpec::Kind::kMatrix || spec.kind == TensorSpec::Kind::kTable});
  return {whole, trainables_.back().sum};
}

void Learner::LoadTable(const TensorSpec& spec, std::vector<int64_t> rows) {
  loaded_rows_[spec.name] = rows;
  const Matrix loaded = UploadRows(start_->weights(), {spec, rows});
  parameters_.tensors[spec.name] = Track(spec, loaded, std::move(rows));
}

void Learner::LoadWhole(const TensorSpec& spec, std::mt19937& random) {
  std::vector<float> values = ValuesIn(*start_, spec);
  std::normal_distribution<float> normal(0, InitialDeviation(spec));
  const int64_t size = ElementsOf(spec.shape);
  if (spec.kind == TensorSpec::Kind::kBias) values.resize(size, 0);
  if (spec.kind == TensorSpec::Kind::kScale) values.resize(size, 1);
  while (std::ssize(values) < size) values.push_back(normal(random));
  const Matrix weight = kernels_.Upload(values, size / spec.shape[0]);
  const int64_t frozen = spec.by_label && adds_labels() ? std::ssize(start_->labels()) : 0;
  parameters_.tensors[spec.name] = Track(spec, weight, RowsBetween(frozen, weight.rows));
}

void Learner::Freeze(const std::function<bool(const TensorSpec&)>& frozen) {
  for (const Trainable& trainable : trainables_) {
    if (frozen(trainable.spec)) parameters_.tensors.at(trainable.spec.name).gradient = nullptr;
  }
  std::erase_if(trainables_, [&](const Trainable& trainable) { return frozen(trainable.spec); });
}

void Learner::AddScale(const std::string& map) {
  const int64_t outputs = parameters_.tensors.at(map + ".bias").matrix.rows;
  parameters_.scales[map] =
      Track({.name = map, .shape = {outputs}, .kind = TensorSpec::Kind::kScale},
            kernels_.Upload(std::vector<float>(outputs, 1), 1), RowsBetween(0, outputs));
}

Value Learner::LookUp(Tape& tape, std::string_view table, std::span<const int64_t> rows) const {
  const std::vector<int64_t>& loaded = loaded_rows_.find(table)->second;
  std::vector<int64_t> places;
  places.reserve(rows.size());
  for (const int64_t row : rows) {
    places.push_back(std::ranges::lower_bound(loaded, row) - loaded.begin());
  }
  return tape.Gather(parameters_.tensors.at(table), std::move(places));
}

double Learner::ComputeGradients(std::span<const Lesson> batch, std::mt19937 dropout,
                                 const std::function<void()>& yield) {
  for (Trainable& trainable : trainables_) trainable.gradient = {};
  const double scale = 1 / static_cast<double>(batch.size());
  double loss = 0;
  for (const std::vector<size_t>& group : GroupByLength(TextsOf(batch), kTokensPerPass)) {
    Tape tape(kernels_, yield, static_cast<uint32_t>(dropout()));
    loss += TaskOf(start_->config()).Learn(parameters_, heads_, Select(batch, group), scale, tape);
  }
  for (Trainable& trainable : trainables_) {
    Matrix whole = std::exchange(*trainable.sum, {});
    // A batch of first moves alone does not reach all of a decoder.
    if (whole.empty()) whole = kernels_.Zeros(trainable.weight.rows, trainable.weight.columns);
    trainable.gradient = whole.RowsFrom(whole.rows - trainable.weight.rows);  // Less frozen rows.
  }
  return loss * scale;
}

NetworkPtr Learner::ToNetwork(std::span<const Matrix> values, float idle_decay) const {
  Weights weights = start_->weights();
  for (size_t i = 0; i < trainables_.size(); ++i) {
    const TensorSpec& spec = trainables_[i].spec;
    std::vector<float> whole = ValuesIn(*start_, spec);
    whole.resize(ElementsOf(spec.shape));
    if (spec.kind == TensorSpec::Kind::kTable && trainables_[i].decays) {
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
