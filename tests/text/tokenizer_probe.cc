// Usage: tokenizer_probe FOLDER MAX_TOKENS ids|offsets <TEXTS
// Reads texts, each as a line with its size in bytes and then those bytes. Prints the tokenizer's
// fingerprint and largest id, then a JSON array for each text: [truncated, ids, offsets].

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/text/tokenizer.h"

namespace noflip {
namespace {

absl::Status Probe(const std::filesystem::path& folder, int max_tokens, bool with_offsets) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    ASSIGN_OR_RETURN(files[entry.path().filename()], Bytes::Map(entry.path()));
  }
  ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Load(files));
  max_tokens = std::min(max_tokens, tokenizer->max_length());
  std::cout << tokenizer->fingerprint() << " " << tokenizer->max_id() << "\n";
  for (std::string size; std::getline(std::cin, size);) {
    std::string text(std::stoul(size), '\0');
    std::cin.read(text.data(), std::ssize(text));
    const Encoding encoding = with_offsets ? tokenizer->EncodeWithOffsets(text, max_tokens)
                                           : tokenizer->Encode(text, max_tokens);
    const auto pair = [](std::string* out, Span span) {
      absl::StrAppend(out, "[", span.begin, ",", span.end, "]");
    };
    std::cout << "[" << encoding.truncated << ",[" << absl::StrJoin(encoding.ids, ",") << "],["
              << absl::StrJoin(encoding.offsets, ",", pair) << "]]\n";
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace noflip

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  const absl::Status status = noflip::CatchExceptions([&] {
    return noflip::Probe(argv[1], std::stoi(argv[2]), std::string(argv[3]) == "offsets");
  });
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
