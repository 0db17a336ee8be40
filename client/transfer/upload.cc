#include "client/transfer/upload.h"

#include <google/protobuf/json/json.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/rpc/methods.h"
#include "client/view/progress_line.h"
#include "core/base/bytes.h"
#include "core/base/printable.h"
#include "core/hub/adapter.h"
#include "core/hub/model_files.h"
#include "core/hub/repo_name.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 1 << 20;

absl::StatusOr<std::string> Upload(Connection& server, const Files& files) {
  size_t total = 1;
  for (const auto& [name, bytes] : files) total += bytes.size();
  ProgressLine progress;
  auto file = files.begin();
  size_t offset = 0;
  size_t sent = 0;
  const auto next = [&](v1::UploadFilesRequest& request) {
    if (file == files.end()) return false;
    progress.Show("uploading", static_cast<double>(sent) / static_cast<double>(total));
    const std::string_view data = file->second.view().substr(offset, kChunkBytes);
    request.mutable_chunk()->set_path(file->first);
    request.mutable_chunk()->set_data(data);
    sent += data.size();
    offset += data.size();
    if (offset == file->second.size()) {
      ++file;
      offset = 0;
    }
    return true;
  };
  ASSIGN_OR_RETURN(const v1::Upload upload, server.Send(kUploadFiles, next));
  return upload.id();
}

absl::StatusOr<Files> ReadUpdateFolder(FolderSource folder) {
  const std::string manifest_name = "update.json";
  ASSIGN_OR_RETURN(const bool present, folder.Has(manifest_name));
  if (!present) {
    return absl::NotFoundError("no update.json; give a folder that `noflip updates export` wrote");
  }
  ASSIGN_OR_RETURN(const Bytes manifest, folder.ReadSmall(manifest_name));
  google::protobuf::json::ParseOptions options;
  options.ignore_unknown_fields = true;
  store::v1::Bundle bundle;
  // A damaged or newer manifest is uploaded anyway, so that the server can say what is wrong with
  // it.
  google::protobuf::json::JsonStringToMessage(manifest.view(), &bundle, options).IgnoreError();
  std::vector<std::string> names = {manifest_name};
  for (const auto& [name, digest] : bundle.files()) {
    if (!StaysInside(name)) {
      return absl::DataLossError(
          absl::StrCat("update.json lists ", Quoted(name), ", which is outside the folder"));
    }
    names.push_back(name);
  }
  return folder.ReadAll(names);
}

// The server opens no path, so an adapter's base goes with it if that is a folder here.
absl::StatusOr<Files> ReadModelFolder(const std::string& path) {
  const auto read = [](const std::string& name) {
    FolderSource folder(name);
    return ReadModelFiles(folder, [](std::string_view) { return absl::OkStatus(); });
  };
  ASSIGN_OR_RETURN(Files files, read(path));
  if (!NeedsBase(files)) return files;
  ASSIGN_OR_RETURN(const std::string base, BaseOf(files));
  if (std::error_code ignored; !fs::is_directory(base, ignored)) return files;
  absl::StatusOr<Files> base_files = read(base);
  RETURN_IF_ERROR(About("its base " + Printable(base), base_files.status()));
  return WithBase(std::move(files), *std::move(base_files));
}

}  // namespace

absl::StatusOr<v1::ModelSource> SendModel(Connection& server, const std::string& folder_or_repo) {
  v1::ModelSource source;
  const std::string name = Printable(folder_or_repo);
  std::error_code ignored;
  if (!fs::is_directory(folder_or_repo, ignored)) {
    if (fs::exists(folder_or_repo, ignored)) {
      return absl::InvalidArgumentError(name + " is a file; give the folder that has config.json");
    }
    if (!RepoName::Parse(folder_or_repo).ok()) {
      return absl::NotFoundError(name + " is neither a folder nor a hub name such as owner/model");
    }
    source.set_repo(folder_or_repo);
    return source;
  }
  const absl::StatusOr<Files> files = ReadModelFolder(folder_or_repo);
  RETURN_IF_ERROR(About(name, files.status()));
  ASSIGN_OR_RETURN(*source.mutable_upload(), Upload(server, *files));
  source.set_name(name);
  return source;
}

absl::StatusOr<std::string> SendUpdateFolder(Connection& server, const std::string& folder) {
  const absl::StatusOr<Files> files = ReadUpdateFolder(FolderSource(folder));
  RETURN_IF_ERROR(About(Printable(folder), files.status()));
  return Upload(server, *files);
}

bool StaysInside(const std::string& path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  return std::ranges::none_of(parts, [](std::string_view part) {
    return part.empty() || part == "." || part == ".." || absl::StrContains(part, '\0');
  });
}

}  // namespace noflip::client
