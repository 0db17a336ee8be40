#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend/backend.h"
#include "core/base/progress.h"
#include "core/checkpoint/fisher_information.h"
#include "core/train/recipe.h"

namespace noflip {

struct Example {
  std::string text;
  std::string label;             // Its answer.
  float weight = 1;              // Multiplies its loss.
  bool main_label_only = false;  // Nothing is learnt of what its main label holds.
  bool second_head = false;
};

// What a run may learn from besides its examples.
struct AuxiliaryInputs {
  FisherInformation fisher;  // The start's, for a method that needs it.
  // For self-training: texts, and a checkpoint with the run's labels. A classifier's probabilities
  // for them are the targets, and so are a parser's answers.
  std::span<const std::string_view> unlabelled;
  CheckpointPtr teacher;
  // Texts that a method may not add to the examples, since the result is measured on them.
  std::span<const std::string_view> held_out;
  // If not 0, the head's rows from this one on are a second head, for the examples that ask for it.
  size_t second_head = 0;
  // If set, what the start lacks of the head is taken from this checkpoint, and not drawn at
  // random.
  CheckpointPtr probe;
};

// All are called on the thread that called Train, and an error from one ends the training.
struct TrainHooks {
  Progress progress = IgnoreProgress;                    // In steps.
  std::function<absl::Status()> check = absl::OkStatus;  // During passes that are not steps.
  std::function<void()> yield;                           // Between layers, forward and backward.
  std::function<bool()> should_save;                     // Asked after each step but the last.
  std::function<absl::Status(Bytes state)> save;
  Bytes resume;  // A saved state. One from other inputs, or a malformed one, is ignored.
};

// Trains `start`, a bare encoder or a trained checkpoint. `labels` are start's labels in order,
// then any added ones; when some are added, the head rows of the others stay as they are. On the
// CPU the same inputs give the same bits, also after a resume. Training that diverges fails with
// FAILED_PRECONDITION.
absl::StatusOr<CheckpointPtr> Train(const CheckpointPtr& start,
                                    const std::vector<std::string>& labels,
                                    std::span<const Example> examples, const Recipe& recipe,
                                    const Backend& backend, const TrainHooks& hooks,
                                    const AuxiliaryInputs& auxiliary = {});

}  // namespace noflip
