// Reads a classifier's folder, and a "label<TAB>weight<TAB>text" from each line: one batch. Usage:
//   train_probe FOLDER OUT tuned|aten gradients|fisher
//     writes a folder that has each tensor's gradient, or Fisher information, as its weights.
//   train_probe FOLDER OUT tuned|aten METHOD STEPS RATE HEAD_RATE STRENGTH [TEACHER]
//     writes the trained classifier. Labels that FOLDER lacks are added, and texts without one are
//     self-trained on. Prints, for each step, the first random numbers that a callback draws.

#include <algorithm>
#include <iostream>
#include <random>

#include "absl/strings/str_split.h"
#include "core/backend/open_backend.h"
#include "core/train/examples.h"
#include "core/train/fisher.h"
#include "core/train/random.h"
#include "core/train/trainer.h"
#include "tests/checkpoint/folder_on_disk.h"

namespace noflip {

absl::StatusOr<CheckpointPtr> Gradients(const CheckpointPtr& checkpoint,
                                        std::span<const Example> examples, const Kernels& kernels) {
  ASSIGN_OR_RETURN(const auto lessons,
                   EncodeExamples(*checkpoint, HeadsOf(checkpoint->labels()), examples));
  Trainer trainer(checkpoint, checkpoint->labels(), lessons, 0, kernels);
  trainer.ComputeGradients(lessons, RandomFor(0, RandomStream::kDropout), {});
  std::vector<DeviceTensor> gradients;
  for (const TrainableTensor& trainable : trainer.trainables())
    gradients.push_back(trainable.gradient);
  return trainer.ToCheckpoint(gradients, /*idle_decay=*/0);
}

void PrintDraws(int steps) {
  for (int step = 0; step < steps; ++step) {
    std::mt19937 random = RandomFor(0, RandomStream::kMethod, step);
    for (int i = 0; i < 1000; ++i) std::cout << random() << ' ';
    std::cout << '\n';
  }
}

absl::StatusOr<CheckpointPtr> Compute(const std::vector<std::string>& arguments) {
  ASSIGN_OR_RETURN(const CheckpointPtr checkpoint, LoadClassifier(arguments.at(1)));
  std::vector<std::string> labels = checkpoint->labels();
  std::vector<Example> examples;
  std::vector<std::string> unlabelled;
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    if (fields.at(0).empty()) {
      unlabelled.push_back(fields.at(2));
      continue;
    }
    examples.push_back({fields.at(2), fields.at(0), std::stof(fields.at(1))});
    if (std::ranges::count(labels, fields.at(0)) == 0) labels.push_back(fields.at(0));
  }
  const auto backend = arguments.at(3) == "aten" ? MakeTorchBackend("cpu") : MakeCpuBackend(2);
  if (arguments.at(4) == "gradients") return Gradients(checkpoint, examples, backend->kernels());

  std::vector<std::string_view> texts;
  texts.reserve(examples.size());
  for (const Example& example : examples) texts.push_back(example.text);
  AuxiliaryInputs auxiliary;
  ASSIGN_OR_RETURN(auxiliary.fisher, MeasureFisher(checkpoint, texts, *backend, {}));
  if (arguments.at(4) == "fisher") return checkpoint->With(checkpoint->labels(), *auxiliary.fisher);

  texts.assign(unlabelled.begin(), unlabelled.end());
  auxiliary.unlabelled = texts;
  if (!texts.empty()) {
    ASSIGN_OR_RETURN(auxiliary.teacher, LoadClassifier(arguments.at(9)));
  }
  const Recipe recipe = {.method = arguments.at(4),
                         .epochs = std::stoi(arguments.at(5)),
                         .learning_rate = std::stod(arguments.at(6)),
                         .head_learning_rate = std::stod(arguments.at(7)),
                         .batch_size = static_cast<int>(examples.size()),
                         .strength = std::stod(arguments.at(8))};
  PrintDraws(recipe.epochs);
  return Train(checkpoint, labels, examples, recipe, *backend, {}, auxiliary);
}

}  // namespace noflip

int main(int count, char** arguments) {
  const absl::Status status = noflip::CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto checkpoint, noflip::Compute({arguments, arguments + count}));
    return noflip::SaveCheckpoint(*checkpoint, arguments[2]);
  });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
