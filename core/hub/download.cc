#include "core/hub/download.h"

#include <map>
#include <optional>

#include "core/base/status.h"
#include "core/hub/adapter.h"
#include "core/hub/model_cache.h"
#include "core/hub/remote_repo.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

// The config and the index of shards are fetched before the model's size is checked.
constexpr int64_t kMaxSmallFileBytes = int64_t{64} << 20;

// Reports byte counts to the progress callback, and remembers its first error, which ends the work.
struct ProgressMeter {
  const Progress& progress;
  int64_t done = 0;
  int64_t total = 0;
  absl::Status stopped;

  absl::Status Tick() {
    if (stopped.ok()) stopped = progress(done, total);
    return stopped;
  }
  std::function<absl::Status()> Ticker() {
    return [this] { return Tick(); };
  }
};

// The files of one commit on the hub. A file is taken from a cache if its checksum matches there.
class HubSource : public FileSource {
 public:
  HubSource(const HubOptions& options, RemoteRepo& remote, const ModelCache& cache,
            ProgressMeter& meter, const RemoteFile& config)
      : options_(options),
        remote_(remote),
        cache_(cache),
        meter_(meter),
        commit_(config.commit),
        described_{{config.name, config}} {}

  absl::StatusOr<bool> Has(const std::string& name) override {
    if (described_.contains(name)) return true;
    ASSIGN_OR_RETURN(auto file, remote_.Describe(commit_, name, options_.attempts));
    if (!file) return false;
    file->commit = commit_;
    described_[name] = *std::move(file);
    return true;
  }

  absl::StatusOr<Bytes> ReadSmall(const std::string& name) override {
    if (described_[name].size > kMaxSmallFileBytes) {
      return absl::FailedPreconditionError(absl::StrCat(name, " is larger than 64 MiB"));
    }
    return Read(described_[name], [](int64_t /*bytes*/) {});
  }

  absl::StatusOr<Files> ReadAll(const std::vector<std::string>& names) override {
    int64_t total = 0;
    for (const std::string& name : names) {
      if (described_[name].size > options_.max_cache_bytes - total) {
        return absl::ResourceExhaustedError(
            absl::StrCat("it is larger than the cache's bound of ", options_.max_cache_bytes >> 20,
                         " MiB; download it yourself, and give its folder"));
      }
      total += described_[name].size;
    }
    meter_.total = total;
    Files files;
    for (const std::string& name : names) {
      const int64_t before = meter_.done;
      ASSIGN_OR_RETURN(files[name], Read(described_[name],
                                         [&](int64_t bytes) { meter_.done = before + bytes; }));
      meter_.done = before + described_[name].size;
      RETURN_IF_ERROR(meter_.Tick());
    }
    return files;
  }

 private:
  absl::StatusOr<Bytes> Read(const RemoteFile& file, absl::FunctionRef<void(int64_t)> arrived) {
    const std::vector<fs::path> paths = cache_.PathsOf(commit_, file.name);
    const fs::path& own = paths.front();
    std::error_code error;
    for (const fs::path& path : paths) {
      absl::StatusOr<Bytes> copy = Bytes::Map(path);
      if (!copy.ok()) continue;
      ASSIGN_OR_RETURN(const bool matches, file.Matches(copy->view(), meter_.Ticker()));
      if (matches) return copy;
      fs::remove(own, error);
    }
    const auto resumed = static_cast<int64_t>(fs::file_size(PartialFile::PathFor(own), error));
    cache_.EvictToFit(file.size - (error ? 0 : resumed));
    RETURN_IF_ERROR(remote_.Fetch(file, own, arrived));
    return Bytes::Map(own);
  }

  const HubOptions& options_;
  RemoteRepo& remote_;
  const ModelCache& cache_;
  ProgressMeter& meter_;
  std::string commit_;
  std::map<std::string, RemoteFile> described_;
};

struct CachedModel {
  absl::StatusOr<HubModel> model;  // An error if the cached files are refused.
  // Hugging Face's cache holds only the files that someone asked for, so it may lack settings.
  bool known_complete = false;
};

// Returns the last cached version of the model, if its config, tokenizer and weights are all there.
std::optional<CachedModel> FindCached(const ModelCache& cache) {
  for (const std::string& commit : cache.KnownCommits()) {
    if (std::optional<Files> files = cache.ReadCached(commit)) {
      return CachedModel{HubModel{*std::move(files), commit}, /*known_complete=*/true};
    }
    const std::optional<fs::path> folder = cache.SnapshotOf(commit);
    if (!folder) continue;
    FolderSource snapshot(*folder);
    absl::StatusOr<Files> files =
        ReadModelFiles(snapshot, [](std::string_view /*config*/) { return absl::OkStatus(); });
    if (files.ok()) return CachedModel{HubModel{*std::move(files), commit}};
    if (absl::IsInvalidArgument(files.status())) return CachedModel{files.status()};
  }
  return std::nullopt;
}

absl::Status CheckConfigOf(const Files& files, const ConfigCheck& check_config) {
  return files.contains(kAdapterConfigFile) ? absl::OkStatus()
                                            : check_config(files.at("config.json").view());
}

absl::StatusOr<HubModel> Checked(const CachedModel& cached, const ConfigCheck& check_config) {
  ASSIGN_OR_RETURN(HubModel model, cached.model);
  RETURN_IF_ERROR(CheckConfigOf(model.files, check_config));
  return model;
}

absl::StatusOr<HubModel> FindOrDownload(const HubOptions& options, const RepoName& name,
                                        const ConfigCheck& check_config, ProgressMeter& meter) {
  RETURN_IF_ERROR(meter.Tick());
  const ModelCache cache(options, name);
  const std::optional<CachedModel> cached = FindCached(cache);
  if (cached && (options.offline || (cached->known_complete && IsCommit(name.revision())))) {
    return Checked(*cached, check_config);
  }
  if (options.offline) {
    return absl::FailedPreconditionError(
        "it is not cached, and HF_HUB_OFFLINE is set; unset that on the server, or give the model "
        "as a folder");
  }

  RemoteRepo remote(options, name, meter.Ticker());
  auto config = remote.Describe(name.revision(), "config.json", cached ? 1 : options.attempts);
  if (config.ok() && !config->has_value())
    config = remote.Describe(name.revision(), kAdapterConfigFile, options.attempts);
  if (!config.ok()) {
    const bool refused =
        absl::IsNotFound(config.status()) || absl::IsPermissionDenied(config.status());
    if (cached && !refused) return Checked(*cached, check_config);
    return config.status();
  }
  if (!config->has_value()) {
    return absl::NotFoundError(
        "no such model or revision on the hub, or it has no config.json; check its spelling");
  }

  const std::string& commit = (*config)->commit;
  ASSIGN_OR_RETURN(const ModelCache::Lock lock, cache.Acquire(commit, meter.Ticker()));
  std::optional<Files> files = cache.ReadCached(commit);
  if (files) {
    RETURN_IF_ERROR(CheckConfigOf(*files, check_config));
  } else {
    HubSource source(options, remote, cache, meter, **config);
    ASSIGN_OR_RETURN(files, ReadModelFiles(source, check_config));
  }
  RETURN_IF_ERROR(cache.WriteReceipts(commit, *files));
  cache.EvictToFit(0);
  return HubModel{*std::move(files), commit};
}

}  // namespace

absl::StatusOr<HubModel> DownloadModel(const HubOptions& options, std::string_view repo,
                                       const ConfigCheck& check_config, const Progress& progress) {
  ASSIGN_OR_RETURN(const RepoName name, RepoName::Parse(repo));
  ProgressMeter meter = {progress};
  absl::StatusOr<HubModel> model = FindOrDownload(options, name, check_config, meter);
  RETURN_IF_ERROR(meter.stopped);
  RETURN_IF_ERROR(About(repo, model.status()));
  return model;
}

}  // namespace noflip
