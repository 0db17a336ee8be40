#pragma once

#include <string>
#include <string_view>

#include "core/store/catalog.h"
#include "noflip/store/v1/stored.pb.h"

// A job in the registry: its record; until it is done, its spec; and then its result.
namespace noflip {

using JobSpec = store::v1::JobSpec;

// The spec's attachments are the rows, under the names of the request's fields, and these.
inline constexpr std::string_view kUploadedFiles = "files/";
inline constexpr std::string_view kTrainedFiles = "trained/";
inline constexpr std::string_view kTrainingState = "state";
inline constexpr std::string_view kPinRows = "pins";

// Returns the Files or Attachments whose names start with `prefix`, without that prefix.
template <typename ByName>
ByName Under(std::string_view prefix, const ByName& all) {
  ByName under;
  for (const auto& [name, value] : all) {
    if (name.starts_with(prefix)) under.emplace(name.substr(prefix.size()), value);
  }
  return under;
}

// Adds `some` to `all`, with `prefix` before each name.
template <typename ByName>
void PutUnder(std::string_view prefix, const ByName& some, ByName& all) {
  for (const auto& [name, value] : some) all[absl::StrCat(prefix, name)] = value;
}

Key SpecKey(const v1::Job& job);
Key LeaseKey(const v1::Job& job);
JobSpec GetSpec(Catalog& catalog, const v1::Job& job);

// Returns the job with its result, which a listing leaves out.
absl::StatusOr<v1::Job> GetJob(Catalog& catalog, std::string_view id);

// Ends `job` as succeeded, cancelled or failed, by `outcome`, and lets go of what it needed.
void EndJob(Catalog& catalog, v1::Job& job, const absl::Status& outcome);

// Such as "import_update" and "queued".
std::string NameOf(v1::Job::Kind kind);
std::string NameOf(v1::Job::State state);

// Calls `visit` with the spec's request.
template <typename Visit>
absl::Status VisitRequest(JobSpec& spec, const Visit& visit) {
  switch (spec.request_case()) {
    case JobSpec::kTrain:
      return visit(*spec.mutable_train(), v1::Job::KIND_TRAIN);
    case JobSpec::kImportCheckpoint:
      return visit(*spec.mutable_import_checkpoint(), v1::Job::KIND_IMPORT);
    case JobSpec::kTrainUpdate:
      return visit(*spec.mutable_train_update(), v1::Job::KIND_UPDATE);
    case JobSpec::kPair:
      return visit(*spec.mutable_pair(), v1::Job::KIND_PAIR);
    case JobSpec::kSweep:
      return visit(*spec.mutable_sweep(), v1::Job::KIND_SWEEP);
    case JobSpec::kEvaluate:
      return visit(*spec.mutable_evaluate(), v1::Job::KIND_EVALUATE);
    case JobSpec::kImportUpdate:
      return visit(*spec.mutable_import_update(), v1::Job::KIND_IMPORT_UPDATE);
    case JobSpec::kCompare:
      return visit(*spec.mutable_compare(), v1::Job::KIND_COMPARE);
    case JobSpec::kMapPlane:
      return visit(*spec.mutable_map_plane(), v1::Job::KIND_PLANE);
    default:
      return absl::DataLossError("the job's request is missing");
  }
}

}  // namespace noflip
