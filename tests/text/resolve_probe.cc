// Usage: resolve_probe FOLDER MODEL_TYPE TABLE_ROWS classifier|base OUT [STORED]
// Writes the resolved tokenizer files of FOLDER to OUT, for a model with 512 positions. Given the
// folder STORED, it prints how that tokenizer differs from them, if it does.

#include <filesystem>
#include <iostream>
#include <span>
#include <string>

#include "core/arch/architecture.h"
#include "core/base/atomic_file.h"
#include "core/base/status.h"
#include "core/text/resolve.h"
#include "core/text/tokenizer.h"

namespace noflip {
namespace {

absl::StatusOr<Files> MapFiles(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    ASSIGN_OR_RETURN(files[entry.path().filename()], Bytes::Map(entry.path()));
  }
  return files;
}

absl::Status WriteResolved(std::span<char*> arguments) {
  ASSIGN_OR_RETURN(const Files files, MapFiles(arguments[1]));
  const auto architecture =
      std::ranges::find(Architectures(), std::string_view(arguments[2]), &Architecture::model_type);
  ASSIGN_OR_RETURN(
      const Files resolved,
      ResolveTokenizerFiles(files, {.tokenizer_class = std::string(architecture->tokenizer_class),
                                    .vocabulary = std::stoi(arguments[3]),
                                    .max_tokens = 512,
                                    .is_base = std::string(arguments[4]) == "base"}));
  const std::filesystem::path out = arguments[5];
  RETURN_IF_ERROR(CreateFolder(out));
  for (const auto& [name, bytes] : resolved) {
    RETURN_IF_ERROR(WriteFileAtomically(out / name, bytes.view()));
  }
  if (arguments.size() == 6) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Files stored_files, MapFiles(arguments[6]));
  ASSIGN_OR_RETURN(const auto stored, Tokenizer::Load(stored_files));
  ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Load(resolved));
  std::cout << stored->FindDifference(*tokenizer).value_or("");
  return absl::OkStatus();
}

}  // namespace
}  // namespace noflip

int main(int argc, char** argv) {
  if (argc != 6 && argc != 7) return 2;
  const absl::Status status = noflip::CatchExceptions(
      [&] { return noflip::WriteResolved({argv, static_cast<size_t>(argc)}); });
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
