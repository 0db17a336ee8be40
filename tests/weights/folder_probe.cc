// Usage: folder_probe OLD NEW ALPHA OUT. Writes the blend of two classifiers' folders to OUT.

#include <iostream>

#include "core/weights/blend.h"
#include "tests/weights/folder_on_disk.h"

namespace noflip {

absl::Status WriteBlend(char** arguments) {
  ASSIGN_OR_RETURN(const NetworkPtr old_network, LoadClassifier(arguments[1]));
  ASSIGN_OR_RETURN(const NetworkPtr new_network, LoadClassifier(arguments[2]));
  ASSIGN_OR_RETURN(const Alpha alpha, Alpha::From(std::stod(arguments[3])));
  ASSIGN_OR_RETURN(const NetworkPtr blend, BlendNetworks(old_network, new_network, alpha));
  return SaveNetwork(*blend, arguments[4]);
}

}  // namespace noflip

int main(int count, char** arguments) {
  if (count != 5) return 2;
  const absl::Status status =
      noflip::CatchExceptions([&] { return noflip::WriteBlend(arguments); });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
