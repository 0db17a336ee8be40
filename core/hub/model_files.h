#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// The files of one commit of a model, on the hub or in a cache.
class FileSource {
 public:
  virtual ~FileSource() = default;

  virtual absl::StatusOr<bool> Has(const std::string& name) = 0;

  // These two take only names for which Has returned true. ReadAll is for the large files.
  virtual absl::StatusOr<Bytes> ReadSmall(const std::string& name) = 0;
  virtual absl::StatusOr<Files> ReadAll(const std::vector<std::string>& names) = 0;
};

// The files in a folder on this machine.
class FolderSource : public FileSource {
 public:
  explicit FolderSource(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::StatusOr<bool> Has(const std::string& name) override;
  absl::StatusOr<Bytes> ReadSmall(const std::string& name) override;
  absl::StatusOr<Files> ReadAll(const std::vector<std::string>& names) override;

 private:
  std::filesystem::path folder_;
};

using ConfigCheck = std::function<absl::Status(std::string_view config_json)>;

// Reads the config, and if that passes the check, the tokenizer, the safetensors weights and any
// pooling config or SetFit head. Of an adapter it reads what there is, and checks no config.
absl::StatusOr<Files> ReadModelFiles(FileSource& source, const ConfigCheck& check_config);

}  // namespace noflip
