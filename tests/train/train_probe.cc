// Reads a classifier's folder, and a "label<TAB>weight<TAB>text" from each line: one batch. Usage:
//   train_probe FOLDER OUT tuned|aten gradients
//     writes a folder that has each tensor's gradient in place of its weights.
//   train_probe FOLDER OUT tuned|aten METHOD STEPS RATE HEAD_RATE
//     writes the trained classifier.

#include <iostream>

#include "absl/strings/str_split.h"
#include "core/train/learner.h"
#include "core/train/random.h"
#include "core/train/train.h"
#include "tests/weights/folder_on_disk.h"

namespace noflip {

absl::StatusOr<NetworkPtr> Gradients(const NetworkPtr& network, std::span<const Example> examples,
                                     const Kernels& kernels) {
  ASSIGN_OR_RETURN(const auto lessons, EncodeExamples(*network, network->labels(), examples));
  Learner learner(network, network->labels(), lessons, 0, kernels);
  Batches batches(lessons, {.epochs = 1, .batch_size = static_cast<int>(lessons.size())});
  learner.ComputeGradients(batches.At(0), RandomFor(0, Draw::kDropout), {});
  std::vector<Matrix> gradients;
  for (const Trainable& trainable : learner.trainables()) gradients.push_back(trainable.gradient);
  return learner.ToNetwork(gradients, /*idle_decay=*/0);
}

absl::StatusOr<NetworkPtr> Compute(const std::vector<std::string>& arguments) {
  ASSIGN_OR_RETURN(const NetworkPtr network, LoadClassifier(arguments.at(1)));
  std::vector<Example> examples;
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    examples.push_back({fields.at(2), fields.at(0), std::stof(fields.at(1))});
  }
  const Device device("cpu", 2,
                      arguments.at(3) == "aten" ? MakeAtenKernels("cpu") : MakeCpuKernels(2));
  if (arguments.at(4) == "gradients") return Gradients(network, examples, device.kernels());
  const Recipe recipe = {arguments.at(4), std::stoi(arguments.at(5)), std::stod(arguments.at(6)),
                         std::stod(arguments.at(7)), static_cast<int>(examples.size())};
  return Train(network, network->labels(), examples, recipe, device, {});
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
