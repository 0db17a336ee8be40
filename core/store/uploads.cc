#include "core/store/uploads.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip {
namespace {

constexpr int kUploadTtlSeconds = 3600;
constexpr int kMaxUploads = 1000;
constexpr size_t kMaxFiles = 1000;
constexpr size_t kMaxFilesBytes = size_t{16} << 30;

Key UploadKey(std::string_view id) { return {std::string(kUploadKind), "", std::string(id)}; }

bool IsPlainPath(std::string_view path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  return path.size() <= 255 && Printable(path) == path &&
         std::ranges::none_of(parts, [](std::string_view part) {
           return part.empty() || part == "." || part == "..";
         });
}

absl::StatusOr<Attachments> Find(Catalog& catalog, std::string_view id, bool of_rows) {
  Attachments attachments = catalog.records().GetAttachments(UploadKey(id));
  if (attachments.empty()) {
    return absl::NotFoundError(
        absl::StrCat("there is no upload ", Quoted(id),
                     ": an upload lasts an hour, and a folder serves one job; upload it again"));
  }
  if (id.starts_with("rows-") != of_rows) {
    return absl::InvalidArgumentError(
        absl::StrCat("upload ", id, " does not hold ", of_rows ? "rows" : "files"));
  }
  return attachments;
}

store::v1::Upload Stored(Catalog& catalog, const Key& key) {
  store::v1::Upload upload;
  catalog.Parse(catalog.records().Get(key).value_or(""), upload);
  return upload;
}

void DeleteUploadsIf(Catalog& catalog, absl::FunctionRef<bool(const store::v1::Upload&)> due) {
  for (const Record& record : catalog.records().List(kUploadKind, "", INT64_MAX, INT_MAX)) {
    store::v1::Upload upload;
    catalog.Parse(record.body, upload);
    if (due(upload)) catalog.records().Delete(record.key);
  }
}

}  // namespace

absl::Status Uploader::AddRows(const google::protobuf::RepeatedPtrField<v1::Row>& rows) {
  for (const v1::Row& row : rows) {
    ++rows_;
    if (const absl::Status bad = CheckRow(row); !bad.ok()) {
      return About(absl::StrCat("row ", rows_), bad);
    }
  }
  const Bytes encoded = EncodeRows(Rows(rows.begin(), rows.end()));
  RETURN_IF_ERROR(CheckRowsSize(rows_, bytes_ + encoded.size()));
  return Write(std::string(kRowsAttachment), encoded.view());
}

absl::Status Uploader::AddPiece(const std::string& path, std::string_view data) {
  if (!IsPlainPath(path)) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(path), " is not a plain relative path"));
  }
  if (finished_.digests().contains(path)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the pieces of ", Quoted(path), " do not come together"));
  }
  if (finished_.digests().size() >= kMaxFiles || bytes_ + data.size() > kMaxFilesBytes) {
    return absl::InvalidArgumentError("an upload has at most 1,000 files and 16 GiB");
  }
  return Write(path, data);
}

absl::Status Uploader::Write(const std::string& name, std::string_view data) {
  if (name != name_) {
    RETURN_IF_ERROR(FinishFile());
    ASSIGN_OR_RETURN(BlobWriter writer, registry_.blobs().StartWriting());
    writer_.emplace(std::move(writer));
    name_ = name;
  }
  bytes_ += data.size();
  return writer_->Append(data);
}

absl::Status Uploader::FinishFile() {
  if (!writer_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const HeldBlobs blob, registry_.blobs().Finish(name_, *std::move(writer_)));
  writer_.reset();
  finished_.Merge(blob);
  return absl::OkStatus();
}

absl::StatusOr<StagedUpload> Uploader::Finish() {
  if (bytes_ == 0) return absl::InvalidArgumentError("the upload is empty");
  RETURN_IF_ERROR(FinishFile());
  StagedUpload staged{.id = absl::StrCat(rows_ > 0 ? "rows-" : "files-",
                                         DigestOf(finished_.digests()).substr(0, 32)),
                      .expire_time = Now()};
  staged.expire_time.set_seconds(staged.expire_time.seconds() + kUploadTtlSeconds);
  RETURN_IF_ERROR(registry_.Write([&](Catalog& catalog) {
    const Key key = UploadKey(staged.id);
    store::v1::Upload upload = Stored(catalog, key);
    upload.set_uses(upload.uses() + 1);
    // The caller is about to use the upload, so deleting an earlier user must not delete it.
    upload.clear_models();
    upload.clear_datasets();
    *upload.mutable_expire_time() = staged.expire_time;
    catalog.records().Delete(key);  // Putting it again makes it the newest record.
    catalog.records().Put(key, upload.SerializeAsString());
    catalog.records().SetAttachments(key, finished_.digests());
    catalog.records().DeleteAllButNewest(kUploadKind, "", kMaxUploads);
    return absl::OkStatus();
  }));
  return staged;
}

absl::StatusOr<std::string> UploadedRows(Catalog& catalog, std::string_view id) {
  ASSIGN_OR_RETURN(const Attachments attachments, Find(catalog, id, /*of_rows=*/true));
  return attachments.begin()->second;
}

absl::StatusOr<Attachments> TakeUploadedFiles(Catalog& catalog, std::string_view id) {
  ASSIGN_OR_RETURN(Attachments files, Find(catalog, id, /*of_rows=*/false));
  const Key key = UploadKey(id);
  store::v1::Upload upload = Stored(catalog, key);
  upload.set_uses(upload.uses() - 1);
  if (upload.uses() > 0) {
    catalog.records().Put(key, upload.SerializeAsString());
  } else {
    catalog.records().Delete(key);
  }
  return files;
}

void RecordUploadUse(Catalog& catalog, const v1::RowSource& source, const std::string& model,
                     const std::string& dataset) {
  const Key key = UploadKey(source.upload());
  if (!source.has_upload() || !catalog.records().Get(key)) return;
  store::v1::Upload upload = Stored(catalog, key);
  if (CheckModelName(model).ok() && std::ranges::count(upload.models(), model) == 0)
    upload.add_models(model);
  if (!dataset.empty()) upload.add_datasets(dataset);
  catalog.records().Put(key, upload.SerializeAsString());
}

absl::Status RecordUploadUses(Registry& registry,
                              const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                              const std::string& model) {
  if (std::ranges::none_of(sources, &v1::RowSource::has_upload)) return absl::OkStatus();
  return registry.Write([&](Catalog& catalog) {
    for (const v1::RowSource& source : sources) RecordUploadUse(catalog, source, model);
    return absl::OkStatus();
  });
}

void DeleteUploadsOf(Catalog& catalog, const v1::Model& model) {
  DeleteUploadsIf(catalog, [&](const store::v1::Upload& upload) {
    return std::ranges::count(upload.models(), model.name()) > 0;
  });
}

void DeleteUploadsOf(Catalog& catalog, const v1::Dataset& dataset) {
  DeleteUploadsIf(catalog, [&](const store::v1::Upload& upload) {
    return std::ranges::count(upload.datasets(), dataset.id()) > 0;
  });
}

}  // namespace noflip
