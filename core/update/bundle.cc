#include "core/update/bundle.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/predict/servable.h"
#include "core/store/datasets.h"
#include "core/workflow/job_records.h"
#include "google/protobuf/util/json_util.h"

namespace noflip {
namespace {

namespace json = google::protobuf::util;

constexpr std::string_view kManifest = "update.json";

std::string RowsPath(std::string_view dataset) { return absl::StrCat("rows/", dataset, ".jsonl"); }

absl::StatusOr<Bytes> AsJsonLines(const Rows& rows) {
  std::string lines;
  for (const v1::Row& row : rows) {
    std::string line;
    RETURN_IF_ERROR(json::MessageToJsonString(row, &line));
    absl::StrAppend(&lines, line, "\n");
  }
  return Bytes(std::move(lines));
}

absl::StatusOr<store::v1::Bundle> Describe(Catalog& catalog, const Servable& target) {
  store::v1::Bundle bundle;
  *bundle.mutable_update() = target.update.value_or(v1::Update());
  bundle.set_format_version(bundle.update().has_guard() || !target.earlier.empty() ? kBundleFormat
                                                                                   : 1);
  for (const EarlierModel& earlier : target.earlier) {
    // They only answer, so their rows stay behind.
    v1::Checkpoint& record = *bundle.add_earlier_checkpoints() = earlier.checkpoint.record;
    record.clear_train_dataset();
    record.clear_dev_dataset();
  }
  *bundle.mutable_old_checkpoint() = target.old_side.record;
  *bundle.mutable_new_checkpoint() = target.new_side.record;
  bundle.set_alpha(bundle.update().proposed_alpha());
  const std::vector<v1::Release> releases = catalog.List<v1::Release>(target.model.name());
  const auto latest = std::ranges::find(releases, bundle.update().id(), &v1::Release::update);
  if (latest != releases.end()) bundle.set_alpha(latest->alpha());
  const std::vector<v1::Pin> pins = catalog.List<v1::Pin>(target.model.name());
  bundle.mutable_pins()->Assign(pins.rbegin(), pins.rend());
  return bundle;
}

}  // namespace

absl::StatusOr<Files> ExportUpdate(Registry& registry, const v1::ExportUpdateRequest& request) {
  Servable target;
  ASSIGN_OR_RETURN(store::v1::Bundle bundle,
                   registry.Read([&](Catalog& catalog) -> absl::StatusOr<store::v1::Bundle> {
                     ASSIGN_OR_RETURN(target,
                                      ResolveUpdate(catalog, request.model(), request.update()));
                     return Describe(catalog, target);
                   }));
  Attachments digests;
  PutUnder("old/", target.old_side.files, digests);
  PutUnder("new/", target.new_side.files, digests);
  for (size_t i = 0; i < target.earlier.size(); ++i)
    PutUnder(EarlierFolder(i), target.earlier[i].checkpoint.files, digests);
  if (!target.fisher.empty()) digests.emplace(kBundledFisher, target.fisher);
  ASSIGN_OR_RETURN(Files files, registry.blobs().Get(digests));
  for (const std::vector<Key>& uses : {UsesOf(bundle.update()), UsesOf(bundle.old_checkpoint()),
                                       UsesOf(bundle.new_checkpoint())}) {
    for (const Key& used : uses) {
      const std::string path = RowsPath(used.name);
      if (used.kind != kKind<v1::Dataset>.name || files.contains(path)) continue;
      ASSIGN_OR_RETURN(const Rows rows, ReadDataset(registry, used.name));
      ASSIGN_OR_RETURN(files[path], AsJsonLines(rows));
      digests[path] = Sha256Hex(files[path].view());
    }
  }
  bundle.mutable_files()->insert(digests.begin(), digests.end());
  json::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string manifest;
  RETURN_IF_ERROR(json::MessageToJsonString(bundle, &manifest, options));
  files.emplace(kManifest, Bytes(std::move(manifest)));
  return files;
}

absl::StatusOr<store::v1::Bundle> ReadBundle(const Files& files, const Attachments& digests) {
  const auto manifest = files.find(kManifest);
  if (manifest == files.end()) {
    return WithReason(Refuse("the folder has no update.json"), reasons::kNotAnExport);
  }
  store::v1::Bundle bundle;
  json::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const absl::Status parsed = json::JsonStringToMessage(manifest->second.view(), &bundle, options);
  if (bundle.format_version() > kBundleFormat) {
    return absl::FailedPreconditionError(
        absl::StrCat("update.json has format ", bundle.format_version(),
                     ", and this noflip reads up to ", kBundleFormat, "; use a newer noflip"));
  }
  if (!parsed.ok() || bundle.format_version() < 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("update.json is not what an export wrote: ",
                     parsed.ok() ? "it has no format_version" : Printable(parsed.message())));
  }
  for (const auto& [path, digest] : bundle.files()) {
    const auto found = digests.find(path);
    if (found != digests.end() && found->second == digest) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(path), found == digests.end() ? " is missing" : " has changed",
                     " since the update was exported; copy the folder again"));
  }
  return bundle;
}

absl::StatusOr<Rows> ReadBundledRows(const Files& files, const std::string& dataset) {
  Rows rows;
  if (dataset.empty()) return rows;
  const std::string path = RowsPath(dataset);
  if (!files.contains(path)) return absl::InvalidArgumentError(Quoted(path) + " is missing");
  for (const std::string_view line :
       absl::StrSplit(files.at(path).view(), '\n', absl::SkipEmpty())) {
    if (json::JsonStringToMessage(line, &rows.emplace_back()).ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(path, ": line ", rows.size(), " is not a row"));
  }
  RETURN_IF_ERROR(About(path, CheckRows(rows, /*labelled=*/true)));
  return rows;
}

}  // namespace noflip
