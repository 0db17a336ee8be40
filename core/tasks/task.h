#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/arch/config.h"
#include "core/backend/parameters.h"
#include "core/data/answer.h"
#include "core/tasks/encoded_example.h"
#include "core/tasks/label_map.h"
#include "core/tensor/weight_reader.h"

namespace noflip {

class Task;

// All that decides what a model computes, besides its weights. The task's settings are among the
// encoder's numbers.
struct Config : EncoderConfig {
  const Task* task = nullptr;
};

// What to work out for each text, besides its answer.
struct AnswerOptions {
  // kLogits has one for each row of the head, and kProbabilities one for each label. A tagger gives
  // so many logits for each token, and so many probabilities for each word.
  enum class Distribution { kNone, kLogits, kProbabilities };

  int top_k = 0;  // How many of the likeliest labels to list.
  // The right answer of each text, or none. With them, each answer has its loss.
  std::span<const std::string_view> truths;
  Distribution distribution = Distribution::kNone;  // Only for an adjustable task.
  bool state = false;                               // So is this.
};

// A pass of a task's graph that has just run.
struct ForwardPass {
  const Config& config;
  const PackedBatch& batch;
  Variable output;
  const Parameters& parameters;
  Tape& tape;
};

// An earlier model's answer, for a guard.
struct Preference {
  // Under this model's names. A part whose label gets no bonus has an empty one.
  Parts parts;
  absl::FunctionRef<bool(const std::string&)> is_guarded;  // Whether a label may be held back.
  double bonus = 0;                                        // In logits.
};

// What a model does with its encoder's states: its head, its loss and its decoding. Each task has a
// file in this folder, and a line in the table in task.cc. A checkpoint stores which task it has,
// and no other code depends on which that is. Tasks are stateless, and throw what the kernels
// throw.
class Task {
 public:
  // Defaults for training, where those of a classifier do not suit.
  struct TrainingDefaults {
    double epochs;  // For a thousand rows.
    int batch_size;
    double head_learning_rate;
    double min_learning_rate;  // For an encoder as wide as MiniLM.
  };

  struct Traits {
    std::string_view name;  // That of the API's Task, in lower case and without "TASK_".
    std::string_view noun;  // What a message calls such a model.
    const AnswerFormat& format;
    std::string_view on_other_format;  // Why it refuses an answer in another format.
    // Its class in config.json. Where transformers has it, this follows the architecture's prefix.
    std::string_view model_class;
    bool in_transformers = true;
    std::string_view problem_type;  // What config.json says under that key, if anything.
    std::vector<Setting> settings;
    // An answer is one choice among the labels, so the model gives each label a probability.
    // Distillation, ensembles and changes to a text's tokens all need that.
    bool label_probabilities = false;
    // Its head reads one state for the whole text, and so may be a pooled head.
    bool pools = false;
    bool has_thresholds = false;  // See FitThresholds.
    bool quotes_text = false;     // Its encodings carry the text, and each token's place in it.
    size_t max_tokens_per_pass = SIZE_MAX;
    std::optional<TrainingDefaults> training;
  };

  virtual ~Task() = default;

  const Traits& traits() const { return traits_; }
  const AnswerFormat& format() const { return traits_.format; }

  // Whether its answers can be changed after its weights, by a guard and by fixes.
  bool is_adjustable() const { return traits_.label_probabilities || format().parts() != nullptr; }

  // The rows of a head have names, which for most tasks are the labels in its answers. These three
  // are for a task whose rows have other names, such as B-PER. A row of no label has the label "",
  // and a row that is renamed to "" is dropped.
  virtual std::vector<std::string> RowsFor(const std::string& label) const { return {label}; }
  virtual std::string LabelOfRow(const std::string& row) const { return row; }
  virtual std::string RenamedRow(const std::string& /*row*/, const std::string& label) const {
    return label;
  }
  // Refuses names that its rows cannot have.
  virtual absl::Status CheckRows(std::span<const std::string> rows) const {
    return format().CheckLabels(rows);
  }

  // Gives the task's settings the values that suit a new head on this encoder.
  virtual void Configure(EncoderConfig& /*config*/) const {}

  // The tensors of a head that has `labels` rows.
  virtual Layout HeadLayout(const EncoderConfig& config, int64_t labels) const = 0;

  // The encoder, and as much of the head as is one fixed pass.
  virtual Graph BuildGraph(const EncoderConfig& config) const = 0;

  // The actions that lead to `answer`, as far as the text's tokens allow. Refuses an answer that a
  // head with these labels cannot give.
  virtual absl::StatusOr<std::vector<Action>> ActionsFor(const LabelMap& labels,
                                                         const Encoding& text,
                                                         std::string_view answer) const = 0;

  // Gives the tape the gradient of `scale` times the examples' weighted losses. Returns the sum
  // over the examples of the unweighted loss of an average action.
  virtual double Loss(const ForwardPass& pass, std::span<const LabelMap> heads,
                      std::span<const EncodedExample> examples, double scale) const = 0;

  virtual absl::StatusOr<std::vector<Answer>> Decode(const ForwardPass& pass,
                                                     const LabelMap& labels,
                                                     std::span<const Encoding* const> texts,
                                                     const AnswerOptions& options) const = 0;

  // For a task that `pools`: returns the loss of one text's logits, which are one for each label,
  // and replaces them with its gradient times `scale`.
  virtual double LossOfLogits(std::span<float> logits, std::span<const Action> actions,
                              double scale) const {
    return CrossEntropy(logits, actions[0].index, scale);
  }

  // For a task whose answers have parts: changes each part of `answer` to what was preferred, where
  // the bonus is enough for that. The answer must have its probabilities.
  virtual void Prefer(const Preference& /*preference*/, const LabelMap& /*labels*/,
                      Answer& /*answer*/) const {}

  // For a task that `has_thresholds`: the logit above which each label should be given, judging by
  // answers that have their logits.
  virtual std::vector<float> FitThresholds(const LabelMap& /*labels*/,
                                           std::span<const Answer> /*answers*/,
                                           std::span<const std::string_view> /*truths*/) const {
    return {};
  }

 protected:
  explicit Task(Traits traits) : traits_(std::move(traits)) {}

 private:
  const Traits traits_;
};

// The tasks that a stored model can have. The first is the one of a checkpoint that names none.
std::span<const Task* const> Tasks();

// The task whose answers look like this one. Only a model's first training has to ask.
const Task& TaskForAnswer(std::string_view answer);

// The same encoder, with the usual head for `task`.
Config ForTask(Config config, const Task& task);

// The settings of its architecture, and then those of its task.
std::vector<Setting> SettingsOf(const Config& config);

// Every tensor of a model whose head has `labels` rows. Whatever is done to weights loops over
// this.
Layout LayoutOf(const Config& config, int64_t labels);

// The labels that a head with these rows answers with, each once.
std::vector<std::string> LabelsOfRows(const Task& task, std::span<const std::string> rows);

// `rows`, followed by rows for those `labels` that have none.
std::vector<std::string> WithRowsFor(const Task& task, std::vector<std::string> rows,
                                     std::span<const std::string> labels);

// Refuses names that the task's head cannot have: fewer than two, or repeated, empty or not UTF-8.
absl::Status CheckLabels(const std::vector<std::string>& labels, const Task& task);

// The errors that tasks share.
absl::Status NoSuchLabel(std::string_view label);
absl::Status CheckLogits(std::span<const float> logits);

}  // namespace noflip
