// Usage: folder_probe OLD NEW ALPHA OUT. Writes the blend of two classifiers' folders to OUT.

#include <iostream>

#include "core/checkpoint/blend.h"
#include "tests/checkpoint/folder_on_disk.h"

namespace noflip {

absl::Status WriteBlend(char** arguments) {
  ASSIGN_OR_RETURN(const CheckpointPtr old_end, LoadClassifier(arguments[1]));
  ASSIGN_OR_RETURN(const CheckpointPtr new_end, LoadClassifier(arguments[2]));
  ASSIGN_OR_RETURN(const Alpha alpha, Alpha::From(std::stod(arguments[3])));
  ASSIGN_OR_RETURN(const CheckpointPtr blend, BlendCheckpoints(old_end, new_end, alpha));
  return SaveCheckpoint(*blend, arguments[4]);
}

}  // namespace noflip

int main(int count, char** arguments) {
  if (count != 5) return 2;
  const absl::Status status =
      noflip::CatchExceptions([&] { return noflip::WriteBlend(arguments); });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
