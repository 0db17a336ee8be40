#include "core/train/linear_probe.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/predict/model_predictor.h"
#include "core/tasks/losses.h"
#include "core/train/label_words.h"
#include "core/train/lbfgs.h"

namespace noflip {
namespace {

// The summed cross-entropy gains this times the squares of the fitted weights and biases. A third
// of it is about 0.3 points worse on dev rows.
constexpr double kProbePenalty = 0.04;
constexpr int kProbeEvaluations = 60;
// A label's name counts as this many rows of it. That gains about 5 points on dev rows where a
// label has three rows, and costs nothing where it has many.
constexpr float kLabelNameWeight = 2;
// The probe only starts a head, which fine-tuning then trains on all rows. These bound its time and
// its memory.
constexpr size_t kMaxProbeRows = 20'000;
constexpr size_t kMaxProbeLogits = 10'000'000;

// Evenly spaced examples, and the first of each label.
std::vector<Example> SampleForProbe(std::span<const Example> examples, size_t labels) {
  const size_t wanted = std::min(kMaxProbeRows, kMaxProbeLogits / labels + 1);
  const size_t stride = (examples.size() + wanted - 1) / wanted;
  std::set<std::string_view> seen;
  std::vector<Example> sample;
  for (size_t i = 0; i < examples.size(); ++i) {
    if (seen.insert(examples[i].label).second || i % stride == 0) sample.push_back(examples[i]);
  }
  return sample;
}

// The input of the head's last layer for each example, row by row. A head whose last layer is the
// identity gives it as its logits.
absl::StatusOr<std::vector<float>> HeadInputs(const LoadedCheckpoint& start, Weights weights,
                                              std::span<const Example> examples,
                                              const Backend& backend,
                                              const ProgressCallback& progress) {
  const int64_t width = start.config().Int(kHiddenSize);
  std::vector<float> identity(width * width);
  std::vector<std::string> outputs;
  for (int64_t i = 0; i < width; ++i) {
    identity[i * width + i] = 1;
    outputs.push_back(absl::StrCat(i));
  }
  weights.insert_or_assign("head.out.weight", Tensor({width, width}, std::move(identity)));
  weights.insert_or_assign("head.out.bias", Tensor({width}, std::vector<float>(width)));
  ASSIGN_OR_RETURN(const PredictorPtr reader,
                   ModelPredictor::Load(start.With(outputs, std::move(weights)), backend));
  std::vector<std::string_view> texts;
  for (const Example& example : examples) texts.emplace_back(example.text);
  std::vector<float> inputs;
  RETURN_IF_ERROR(reader->ForEachAnswer(
      texts, {.distribution = AnswerOptions::Distribution::kLogits}, progress,
      [&](const Answer& answer) {
        inputs.insert(inputs.end(), answer.distribution.begin(), answer.distribution.end());
      }));
  return inputs;
}

// Centres `inputs`, scales them to a root mean square length of 1, and sets the head's norm to do
// so.
void Standardize(int64_t width, std::vector<float>& inputs, Weights& weights) {
  const double rows = static_cast<double>(inputs.size()) / static_cast<double>(width);
  std::vector<double> mean(width);
  for (size_t i = 0; i < inputs.size(); ++i) mean[i % width] += inputs[i] / rows;
  double variance = 1e-6;  // The encoder may give all texts one state.
  for (size_t i = 0; i < inputs.size(); ++i)
    variance += std::pow(inputs[i] - mean[i % width], 2) / rows;
  const auto gain = static_cast<float>(1 / std::sqrt(variance));
  std::vector<float> bias;
  bias.reserve(width);
  for (const double value : mean) bias.push_back(static_cast<float>(-value * gain));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = inputs[i] * gain + bias[i % width];
  weights.at("head.norm.weight") = Tensor({width}, std::vector<float>(width, gain));
  weights.at("head.norm.bias") = Tensor({width}, std::move(bias));
}

// Logistic regression for the rows of a head after its first `frozen`. The unknowns are the weights
// of those rows, and then their biases.
struct LogisticRegression {
  // Returns the rows that `weights` has of a tensor, followed by `added`.
  std::vector<float> Whole(const char* name, std::span<const double> added) const {
    std::vector<float> values;
    if (frozen > 0)
      values.assign(weights.at(name).values().begin(), weights.at(name).values().end());
    for (const double value : added) values.push_back(static_cast<float>(value));
    return values;
  }
  std::vector<float> Matrix(std::span<const double> x) const {
    return Whole("head.out.weight", x.first((rows - frozen) * inputs.columns));
  }
  std::vector<float> Biases(std::span<const double> x) const {
    return Whole("head.out.bias", x.last(rows - frozen));
  }

  double Loss(const std::vector<double>& x, std::vector<double>& gradient) const {
    std::vector<float> logits = kernels.Download(kernels.Linear(
        inputs, kernels.Upload(Matrix(x), inputs.columns), kernels.Upload(Biases(x), 1)));
    std::vector<float> by_logit(logits.size());
    double loss = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
      const std::span<const float> own = std::span(logits).subspan(i * rows, rows);
      std::vector<float> pooled = labels.Pool(own);
      loss += examples[i].weight * task.LossOfLogits(pooled, actions[i], examples[i].weight);
      for (size_t label = 0; label < pooled.size(); ++label)
        by_logit[i * rows + labels.BestRow(label, own)] = pooled[label];
    }
    const DeviceTensor dy = kernels.Upload(by_logit, rows);
    const std::vector<float> by_weight = kernels.Download(kernels.LinearWeightBackward(inputs, dy));
    const std::vector<float> by_bias = kernels.Download(kernels.SumRows(dy));
    gradient.assign(by_weight.begin() + frozen * inputs.columns, by_weight.end());
    gradient.insert(gradient.end(), by_bias.begin() + frozen, by_bias.end());
    for (size_t i = 0; i < x.size(); ++i) {
      loss += kProbePenalty * x[i] * x[i];
      gradient[i] += 2 * kProbePenalty * x[i];
    }
    return loss;
  }

  const Kernels& kernels;
  const Weights& weights;
  std::span<const Example> examples;
  DeviceTensor inputs;
  LabelMap labels;
  int64_t rows;
  int64_t frozen;
  const Task& task;
  std::span<const std::vector<Action>> actions;  // Of each example.
};

}  // namespace

absl::StatusOr<CheckpointPtr> FitLinearProbe(const LoadedCheckpoint& start,
                                             const std::vector<std::string>& labels,
                                             std::span<const Example> examples,
                                             std::span<const std::string_view> held_out,
                                             const Backend& backend,
                                             const ProgressCallback& progress) {
  const int64_t width = start.config().Int(kHiddenSize);
  const int64_t rows = std::ssize(labels);
  const int64_t frozen = std::ssize(start.labels());
  std::vector<Example> sample = SampleForProbe(examples, labels.size());
  for (Example& name : LabelsAsRows(examples, held_out)) {
    name.weight = kLabelNameWeight;
    sample.push_back(std::move(name));
  }

  const LabelMap head(labels);
  std::vector<std::vector<Action>> actions;
  for (const Example& example : sample) {
    // The answer of a task that pools does not depend on the text's tokens.
    ASSIGN_OR_RETURN(actions.emplace_back(), start.task().ActionsFor(head, {}, example.label));
  }
  Weights weights = start.weights();
  const bool sets_norm = frozen == 0 && !IsSetFitHead(start.config().pooling);
  if (sets_norm) {
    weights.insert_or_assign("head.norm.weight", Tensor({width}, std::vector<float>(width, 1)));
    weights.insert_or_assign("head.norm.bias", Tensor({width}, std::vector<float>(width)));
  }
  ASSIGN_OR_RETURN(std::vector<float> inputs,
                   HeadInputs(start, weights, sample, backend, progress.Step(0, 2)));
  if (sets_norm) Standardize(width, inputs, weights);

  return CatchExceptions([&]() -> absl::StatusOr<CheckpointPtr> {
    const Kernels& kernels = backend.kernels();
    const LogisticRegression regression{kernels, weights, sample, kernels.Upload(inputs, width),
                                        head,    rows,    frozen, start.task(),
                                        actions};
    int done = 0;
    const auto objective = [&](const std::vector<double>& x,
                               std::vector<double>& gradient) -> absl::StatusOr<double> {
      RETURN_IF_ERROR(progress.Step(1, 2).report(done++, kProbeEvaluations));
      if (progress.yield) progress.yield();
      return regression.Loss(x, gradient);
    };
    ASSIGN_OR_RETURN(const std::vector<double> best,
                     MinimizeLbfgs(objective, std::vector<double>((rows - frozen) * (width + 1)),
                                   kProbeEvaluations));
    Weights fitted = weights;
    fitted.insert_or_assign("head.out.weight", Tensor({rows, width}, regression.Matrix(best)));
    fitted.insert_or_assign("head.out.bias", Tensor({rows}, regression.Biases(best)));
    return start.With(labels, std::move(fitted));
  });
}

}  // namespace noflip
