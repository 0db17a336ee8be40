// Usage: logits_probe FOLDER tuned|aten. Reads a text from each line, and prints a line of logits.

#include <iostream>

#include "core/model/inference.h"
#include "tests/weights/folder_on_disk.h"

namespace noflip {

absl::Status PrintLogits(const char* folder, std::string_view form) {
  ASSIGN_OR_RETURN(const NetworkPtr network, LoadClassifier(folder));
  ASSIGN_OR_RETURN(const auto weights, BlendedWeights::Of(network, network, Alpha::Old()));
  std::vector<Encoding> encodings;
  for (std::string line; std::getline(std::cin, line);) {
    encodings.push_back(network->tokenizer().Encode(line, network->max_tokens()));
  }
  std::vector<const Encoding*> texts;
  texts.reserve(encodings.size());
  for (const Encoding& encoding : encodings) texts.push_back(&encoding);

  const auto kernels = form == "aten" ? MakeAtenKernels("cpu") : MakeCpuKernels(2);
  const Parameters parameters = PrepareForInference(weights, *kernels);
  std::cout.precision(9);
  for (size_t printed = 0; const float logit : InferLogits(parameters, texts, *kernels, {})) {
    std::cout << logit << (++printed % network->labels().size() == 0 ? '\n' : ' ');
  }
  return absl::OkStatus();
}

}  // namespace noflip

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const absl::Status status =
      noflip::CatchExceptions([&] { return noflip::PrintLogits(arguments[1], arguments[2]); });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
