#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/store/registry.h"
#include "core/store/rows.h"

namespace noflip {

struct StagedUpload {
  std::string id;  // Follows from the content, so a retried call names the same one.
  google::protobuf::Timestamp expire_time;
};

// Takes in one upload, of rows or of files, which then waits an hour for a call to name it. Nothing
// stays of one that is not finished.
class Uploader {
 public:
  explicit Uploader(Registry& registry) : registry_(registry) {}

  absl::Status AddRows(const google::protobuf::RepeatedPtrField<v1::Row>& rows);
  // A file's pieces come together.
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

// The digest of an upload's rows.
absl::StatusOr<std::string> UploadedRows(Catalog& catalog, std::string_view id);

// The files of an upload, which is used up: attach them in the same transaction.
absl::StatusOr<Attachments> TakeUploadedFiles(Catalog& catalog, std::string_view id);

// Notes that a model, and perhaps one of its datasets, has taken the rows of `source`, if those are
// an upload. The upload stays for other calls, until DeleteUploadsOf deletes it with its taker.
void NoteUploadTaken(Catalog& catalog, const v1::RowSource& source, const std::string& model,
                     const std::string& dataset = "");
// The same in a transaction of its own, so that it holds even if the call is then refused.
absl::Status NoteUploadsNamed(Registry& registry,
                              const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                              const std::string& model);
void DeleteUploadsOf(Catalog& catalog, const v1::Model& model);
void DeleteUploadsOf(Catalog& catalog, const v1::Dataset& dataset);

}  // namespace noflip
