#include "client/transfer/download.h"

#include <google/protobuf/json/json.h>
#include <google/protobuf/struct.pb.h>

#include <filesystem>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "client/transfer/upload.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/atomic_file.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

namespace fs = std::filesystem;

// Turns a stream of chunks into synced files.
class FolderWriter {
 public:
  explicit FolderWriter(fs::path folder) : folder_(std::move(folder)) {}

  const std::vector<std::string>& names() const { return names_; }
  int64_t bytes() const { return bytes_; }

  absl::Status Add(const v1::FileChunk& chunk) {
    if (!file_ || chunk.path() != names_.back()) {
      RETURN_IF_ERROR(EndFile());
      if (!StaysInside(chunk.path())) {
        return absl::InternalError(
            absl::StrCat("the server sent ", Quoted(chunk.path()), ", which leaves the folder"));
      }
      const fs::path parent = (folder_ / chunk.path()).parent_path();
      RETURN_IF_ERROR(CreateFolder(parent));
      ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(parent));
      file_.emplace(std::move(file));
      names_.push_back(chunk.path());
    }
    bytes_ += std::ssize(chunk.data());
    return file_->Append(chunk.data());
  }

  absl::Status EndFile() {
    if (!file_) return absl::OkStatus();
    RETURN_IF_ERROR(file_->Commit(folder_ / names_.back()));
    file_.reset();
    return absl::OkStatus();
  }

 private:
  fs::path folder_;
  std::optional<AtomicFile> file_;
  std::vector<std::string> names_;
  int64_t bytes_ = 0;
};

// A folder that exists may be a mount point or a shell's working folder, so it stays in place.
absl::Status Publish(const fs::path& staging, const fs::path& folder, bool existed) {
  std::error_code error;
  if (existed) {
    const std::vector<fs::path> entries(fs::directory_iterator(staging), {});
    for (const fs::path& entry : entries) {
      if (!error) fs::rename(entry, folder / entry.filename(), error);
    }
  } else {
    fs::rename(staging, folder, error);
  }
  if (!error) return absl::OkStatus();
  return absl::ErrnoToStatus(error.value(), "cannot write " + folder.string());
}

google::protobuf::Struct Written(const std::string& path, int64_t bytes) {
  google::protobuf::Struct result;
  (*result.mutable_fields())["path"].set_string_value(IsValidUtf8(path) ? path : Printable(path));
  (*result.mutable_fields())["bytes"].set_number_value(static_cast<double>(bytes));
  return result;
}

}  // namespace

absl::Status SaveFolder(Invocation& run, const std::function<absl::Status(ChunkSink)>& stream) {
  const std::string name = run.arguments().Text("DIR");
  fs::path folder = fs::weakly_canonical(fs::absolute(name));
  if (!folder.has_filename()) folder = folder.parent_path();
  const bool existed = fs::exists(folder);
  if (existed && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    return absl::AlreadyExistsError(Printable(name) +
                                    " exists and is not an empty folder; give a new one");
  }
  const fs::path staging = (existed ? folder : folder.parent_path()) /
                           absl::StrCat(".noflip-partial-", std::random_device()());
  const auto discard = [&staging] {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
  };
  const OnInterrupt on_interrupt(discard);
  const absl::Cleanup cleanup = discard;

  FolderWriter writer(staging);
  std::optional<v1::Point> dev;
  RETURN_IF_ERROR(stream([&](const v1::FileChunk& chunk) {
    if (chunk.has_dev()) dev = chunk.dev();
    return writer.Add(chunk);
  }));
  RETURN_IF_ERROR(writer.EndFile());
  RETURN_IF_ERROR(Publish(staging, folder, existed));

  google::protobuf::Struct result = Written(name, writer.bytes());
  google::protobuf::ListValue& files = *(*result.mutable_fields())["files"].mutable_list_value();
  for (const std::string& file : writer.names()) files.add_values()->set_string_value(file);
  std::string text = absl::StrCat("Wrote ", Counted(writer.names().size(), "file"), " (",
                                  Megabytes(writer.bytes()), ") to ", Printable(name), "\n");
  if (dev) {
    namespace json = google::protobuf::json;
    std::string figures;
    RETURN_IF_ERROR(json::MessageToJsonString(
        *dev, &figures,
        {.always_print_fields_with_no_presence = true, .preserve_proto_field_names = true}));
    RETURN_IF_ERROR(json::JsonStringToMessage(figures, &(*result.mutable_fields())["dev"]));
    absl::StrAppend(&text, "Without the guard and any fixes, these weights have on dev:\n",
                    Fields({{"accuracy", Accuracy(*dev)},
                            {"rows fixed", absl::StrCat(dev->positive_flips())},
                            {"rows broken (NFR)", FlipRate(*dev)}}));
  }
  run.Show(result, text);
  return absl::OkStatus();
}

absl::Status SaveFile(Invocation& run, const std::string& path, std::string_view content,
                      std::string_view what) {
  if (path == "-") {
    Emit(content);
    return absl::OkStatus();
  }
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    return absl::InvalidArgumentError(
        Printable(path) + " is not a regular file; give a file's name, or - for standard output");
  }
  RETURN_IF_ERROR(WriteFileAtomically(fs::weakly_canonical(path), content));
  run.Show(Written(path, std::ssize(content)),
           absl::StrCat("Wrote ", what, " to ", Printable(path), "\n"));
  return absl::OkStatus();
}

}  // namespace noflip::client
