#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

// A model's name on the hub, checked so that its parts are safe in a path and in a URL.
class RepoName {
 public:
  // Takes "name" or "owner/name", either with "@revision" after it.
  static absl::StatusOr<RepoName> Parse(std::string_view text);

  const std::string& id() const { return id_; }
  // A branch, a tag or a commit; "main" if none was given. It may have slashes.
  const std::string& revision() const { return revision_; }

  // Returns the id as a single file name, which is different for every id.
  std::string FolderName() const;

 private:
  RepoName(std::string_view id, std::string_view revision) : id_(id), revision_(revision) {}

  std::string id_;
  std::string revision_;
};

// Whether `text` is up to 96 letters, digits and "_-.", with neither of the last two at an end.
bool IsPlainName(std::string_view text);

bool IsLowerHex(std::string_view text, size_t length);

inline bool IsCommit(std::string_view text) { return IsLowerHex(text, 40); }

}  // namespace noflip
