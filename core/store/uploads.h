#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/store/registry.h"
#include "core/store/rows.h"

namespace noflip {

struct StagedUpload {
  std::string id;  // A hash of the content, so that a retried upload gets the same id.
  google::protobuf::Timestamp expire_time;
};

// Receives one upload of rows or of files, which is then kept for an hour so that a later call can
// refer to it. An unfinished upload leaves nothing behind. The call that streams the upload owns
// this object. Not thread-safe.
class Uploader {
 public:
  explicit Uploader(Registry& registry) : registry_(registry) {}

  absl::Status AddRows(const google::protobuf::RepeatedPtrField<v1::Row>& rows);
  // The pieces of one file must be added consecutively.
  absl::Status AddPiece(const std::string& path, std::string_view data);
  absl::StatusOr<StagedUpload> Finish();

 private:
  absl::Status Write(const std::string& name, std::string_view data);
  absl::Status FinishFile();

  Registry& registry_;
  HeldBlobs finished_;
  std::string name_;
  std::optional<BlobWriter> writer_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

// Returns the digest of the blob that holds an upload's rows.
absl::StatusOr<std::string> UploadedRows(Catalog& catalog, std::string_view id);

// Returns the files of an upload and consumes it. Attach them in the same transaction, or they may
// be collected.
absl::StatusOr<Attachments> TakeUploadedFiles(Catalog& catalog, std::string_view id);

// If `source` is an upload, records that a model, and perhaps one of its datasets, has used it. The
// upload stays available, but DeleteUploadsOf then erases it with that model or dataset.
void RecordUploadUse(Catalog& catalog, const v1::RowSource& source, const std::string& model,
                     const std::string& dataset = "");
// Does the same in its own transaction, so that the record stays even if the call later fails.
absl::Status RecordUploadUses(Registry& registry,
                              const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                              const std::string& model);
void DeleteUploadsOf(Catalog& catalog, const v1::Model& model);
void DeleteUploadsOf(Catalog& catalog, const v1::Dataset& dataset);

}  // namespace noflip
