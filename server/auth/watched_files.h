#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// Reloads files of credentials whenever they change. A change counts once two readings in a row
// agree, so that a half-written file is not taken. A change that cannot be read or is refused is
// logged, and the earlier contents stay in effect. Any thread may call the two accessors; all other
// state belongs to the polling thread.
class WatchedFiles {
 public:
  using Contents = std::vector<std::string>;
  using Apply = std::function<absl::Status(const Contents&)>;

  // Calls `apply` now, and returns its error. Later calls come from another thread.
  static absl::StatusOr<std::unique_ptr<WatchedFiles>> Start(
      std::vector<std::filesystem::path> files, Apply apply);
  WatchedFiles(std::vector<std::filesystem::path> files, Apply apply)
      : files_(std::move(files)), apply_(std::move(apply)) {}

  // False while the files hold something that was refused.
  bool in_effect() const { return in_effect_; }
  // True while a change is refused and the last of the files may differ from what is in effect.
  bool last_file_refused() const { return last_file_refused_; }

 private:
  absl::StatusOr<Contents> Read() const;
  void Poll();

  const std::vector<std::filesystem::path> files_;
  const Apply apply_;
  absl::StatusOr<Contents> last_read_;
  absl::StatusOr<Contents> last_tried_;
  std::atomic<bool> in_effect_ = true;
  std::string last_file_in_effect_;
  std::atomic<bool> last_file_refused_ = false;
  std::jthread watcher_;
};

}  // namespace noflip
