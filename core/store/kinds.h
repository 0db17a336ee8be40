#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/store/database.h"
#include "noflip/v1/checkpoint.pb.h"
#include "noflip/v1/dataset.pb.h"
#include "noflip/v1/job.pb.h"
#include "noflip/v1/model.pb.h"
#include "noflip/v1/pin.pb.h"
#include "noflip/v1/release.pb.h"
#include "noflip/v1/update.pb.h"

// The kind under which each resource is stored, and the resources that it refers to. The names here
// are part of the stored format, so they must not change.
namespace noflip {

struct Kind {
  std::string_view name;
  std::string_view id_prefix;
  bool unique_across_models = false;
};

template <typename Resource>
inline constexpr Kind kKind;
template <>
inline constexpr Kind kKind<v1::Model> = {"model", "", true};
template <>
inline constexpr Kind kKind<v1::Checkpoint> = {"checkpoint", "v"};
template <>
inline constexpr Kind kKind<v1::Update> = {"update", "u"};
template <>
inline constexpr Kind kKind<v1::Release> = {"release", "r"};
template <>
inline constexpr Kind kKind<v1::Pin> = {"pin", "p"};
template <>
inline constexpr Kind kKind<v1::Dataset> = {"dataset", "d", true};
template <>
inline constexpr Kind kKind<v1::Job> = {"job", "j", true};

// The kinds of internal records, which are not resources of the API.
inline constexpr std::string_view kSpecKind = "job_spec";
inline constexpr std::string_view kResultKind = "job_result";
inline constexpr std::string_view kReceiptKind = "receipt";
inline constexpr std::string_view kUploadKind = "upload";
inline constexpr std::string_view kOverridesKind = "overrides";  // The ids of pins, by update.
inline constexpr std::string_view kFeedbackKind = "feedback";
inline constexpr std::string_view kTrafficKind = "traffic";
// A v1::Canary with only its counts, which change too often to be part of the model's record.
inline constexpr std::string_view kCanaryCountsKind = "canary_counts";
// An upper bound on its size.
inline constexpr std::string_view kFeedbackBytesKind = "feedback_bytes";
inline constexpr std::string_view kDefaultKeepKind = "default_keep";
inline constexpr std::string_view kDeletedModelKind = "deleted_model";
inline constexpr std::string_view kRevisionKind = "revision";  // See Catalog::Revision.
// These kinds exist only in a cluster's store.
inline constexpr std::string_view kFormatKind = "format";
inline constexpr std::string_view kObjectKind = "object";
inline constexpr std::string_view kHoldsKind = "holds";
inline constexpr std::string_view kLeaseKind = "lease";
inline constexpr std::string_view kErasureKind = "erasure";  // An object that is to be deleted.

// The names of attachments. A checkpoint's attachments are named after its files.
inline constexpr std::string_view kRowsAttachment = "rows";        // Of a dataset or an upload.
inline constexpr std::string_view kAnswersAttachment = "answers";  // Of an update or a release.
inline constexpr std::string_view kImportanceAttachment = "importance";  // Of a Fisher update.

template <typename Resource>
Key KeyOf(std::string_view model, std::string_view id) {
  return {std::string(kKind<Resource>.name), std::string(model), std::string(id)};
}
template <typename Resource>
Key KeyOf(const Resource& resource) {
  return KeyOf<Resource>(resource.model(), resource.id());
}
inline Key KeyOf(const v1::Model& model) { return KeyOf<v1::Model>(model.name(), model.name()); }

// Returns the records that must be kept for as long as the resource is not pruned.
std::vector<Key> UsesOf(const v1::Checkpoint& checkpoint);
std::vector<Key> UsesOf(const v1::Update& update);
std::vector<Key> UsesOf(const v1::Release& release);

}  // namespace noflip
