#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// A client for the objects under one prefix of an S3 bucket. SharedBlobs owns it. Thread-safe. A
// request is tried three times before it fails with UNAVAILABLE. A missing object is NOT_FOUND.
class Bucket {
 public:
  using Sink = std::function<absl::Status(std::string_view piece)>;

  // `url` is s3://BUCKET or s3://BUCKET/PREFIX. The keys, the region and any endpoint come from the
  // usual AWS_* variables, and from nowhere else.
  static absl::StatusOr<std::unique_ptr<Bucket>> Open(const std::string& url);

  // The object store checks `content` against `sha256`, and so rejects a corrupted upload.
  absl::Status Put(const std::string& name, std::string_view content, const std::string& sha256);
  absl::Status Get(const std::string& name, const Sink& sink);
  absl::StatusOr<bool> Has(const std::string& name);
  absl::Status Delete(const std::string& name);
  // Returns the names of the objects in `folder`, which must end in a slash.
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder);

  const std::string& url() const { return url_; }
  // The number of requests that have failed with UNAVAILABLE.
  int64_t outages() const { return outages_; }

 private:
  struct Request;

  absl::Status Send(Request request);
  absl::Status Try(Request& request) const;

  std::string url_;
  std::string root_;    // The bucket's own URL, up to the last slash.
  std::string prefix_;  // Either empty or ending in a slash.
  std::string region_;
  std::string key_id_;
  std::string secret_;
  std::string session_token_;
  std::string ca_file_;
  std::atomic<int64_t> outages_ = 0;
};

}  // namespace noflip
