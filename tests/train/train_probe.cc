// Reads a classifier's folder, and a "label<TAB>weight<TAB>text" from each line: one batch. Usage:
//   train_probe FOLDER OUT tuned|aten gradients|fisher
//     writes a folder that has each tensor's gradient, or Fisher information, as its weights.
//   train_probe FOLDER OUT tuned|aten METHOD STEPS RATE HEAD_RATE STRENGTH [TEACHER]
//     writes the trained classifier. Labels that FOLDER lacks are added, and texts without one are
//     self-trained on. Prints, for each step, the first random numbers that a technique draws.

#include <iostream>

#include "absl/strings/str_split.h"
#include "core/train/fisher.h"
#include "core/train/learner.h"
#include "tests/weights/folder_on_disk.h"

namespace noflip {

absl::StatusOr<NetworkPtr> Gradients(const NetworkPtr& network, std::span<const Example> examples,
                                     const Kernels& kernels) {
  ASSIGN_OR_RETURN(const auto lessons,
                   EncodeExamples(*network, HeadsOf(network->labels()), examples));
  Learner learner(network, network->labels(), lessons, 0, kernels);
  learner.ComputeGradients(lessons, RandomFor(0, Draw::kDropout), {});
  std::vector<Matrix> gradients;
  for (const Trainable& trainable : learner.trainables()) gradients.push_back(trainable.gradient);
  return learner.ToNetwork(gradients, /*idle_decay=*/0);
}

void PrintDraws(int steps) {
  for (int step = 0; step < steps; ++step) {
    std::mt19937 random = RandomFor(0, Draw::kTechnique, step);
    for (int i = 0; i < 1000; ++i) std::cout << random() << ' ';
    std::cout << '\n';
  }
}

absl::StatusOr<NetworkPtr> Compute(const std::vector<std::string>& arguments) {
  ASSIGN_OR_RETURN(const NetworkPtr network, LoadClassifier(arguments.at(1)));
  std::vector<std::string> labels = network->labels();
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
  const Device device("cpu", 2,
                      arguments.at(3) == "aten" ? MakeAtenKernels("cpu") : MakeCpuKernels(2));
  if (arguments.at(4) == "gradients") return Gradients(network, examples, device.kernels());

  std::vector<std::string_view> texts;
  texts.reserve(examples.size());
  for (const Example& example : examples) texts.push_back(example.text);
  Guidance guidance;
  ASSIGN_OR_RETURN(guidance.importance, MeasureFisher(network, texts, device, {}));
  if (arguments.at(4) == "fisher") return network->With(network->labels(), *guidance.importance);

  texts.assign(unlabelled.begin(), unlabelled.end());
  guidance.unlabelled = texts;
  if (!texts.empty()) {
    ASSIGN_OR_RETURN(guidance.teacher, LoadClassifier(arguments.at(9)));
  }
  const Recipe recipe = {.method = arguments.at(4),
                         .epochs = std::stoi(arguments.at(5)),
                         .learning_rate = std::stod(arguments.at(6)),
                         .head_learning_rate = std::stod(arguments.at(7)),
                         .batch_size = static_cast<int>(examples.size()),
                         .strength = std::stod(arguments.at(8))};
  PrintDraws(recipe.epochs);
  return Train(network, labels, examples, recipe, device, {}, guidance);
}

}  // namespace noflip

int main(int count, char** arguments) {
  const absl::Status status = noflip::CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto network, noflip::Compute({arguments, arguments + count}));
    return noflip::SaveNetwork(*network, arguments[2]);
  });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
