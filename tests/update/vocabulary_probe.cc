// Usage: vocabulary_probe FOLDER <ROWS. Reads a JSON array of [text, label] pairs, and prints what
// CheckVocabularyCovers says of them for the tokenizer in FOLDER.

#include <iostream>
#include <nlohmann/json.hpp>

#include "core/checkpoint/config_json.h"
#include "core/update/vocabulary.h"
#include "tests/checkpoint/folder_on_disk.h"

namespace noflip {

absl::Status CheckGivenRows(const char* folder) {
  ASSIGN_OR_RETURN(const Files files, MapFolder(folder));
  ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Load(files));
  std::vector<v1::Row> rows;
  for (const nlohmann::json& pair : nlohmann::json::parse(std::cin)) {
    v1::Row& row = rows.emplace_back();
    row.set_text(pair.at(0).get<std::string>());
    row.set_label(pair.at(1).get<std::string>());
  }
  return CheckVocabularyCovers(
      LoadedCheckpoint(ParseConfig(R"({"model_type": "bert"})").value(), tokenizer, files, {}, {}),
      rows);
}

}  // namespace noflip

int main(int count, char** arguments) {
  if (count != 2) return 2;
  std::ios::sync_with_stdio(false);
  std::cout << noflip::CatchExceptions([&] { return noflip::CheckGivenRows(arguments[1]); });
}
