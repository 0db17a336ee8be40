#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/store/call.h"
#include "core/store/database.h"
#include "core/store/kinds.h"

namespace noflip {

// The registry's resources, as one transaction sees them. It keeps the table of references true:
// nothing is put that uses what is gone, and nothing is deleted that is used. Errors of the
// database are sticky, as in Transaction.
class Catalog {
 public:
  explicit Catalog(Transaction& records) : records_(records) {}

  // For attachments, and the records that are no resources.
  Transaction& records() { return records_; }

  // Datasets and jobs are found whatever `model` is.
  template <typename Resource>
  std::optional<Resource> Find(std::string_view model, std::string_view id) {
    Resource resource;
    if (!Load(kKind<Resource>, model, id, resource)) return std::nullopt;
    return resource;
  }

  // As Find, with an error that says what is missing.
  template <typename Resource>
  absl::StatusOr<Resource> Get(std::string_view model, std::string_view id) {
    if (std::optional<Resource> found = Find<Resource>(model, id)) return *std::move(found);
    return NotFound(kKind<Resource>, model, id);
  }

  // As Get, and refuses what retention has pruned.
  template <typename Resource>
  absl::StatusOr<Resource> GetKept(std::string_view model, std::string_view id) {
    ASSIGN_OR_RETURN(Resource resource, Get<Resource>(model, id));
    if (resource.pruned()) return Pruned(KeyOf(resource));
    return resource;
  }

  absl::StatusOr<v1::Model> GetModel(std::string_view name) { return Get<v1::Model>(name, name); }
  absl::StatusOr<v1::Release> GetLive(std::string_view model);
  // The newest update, if it has never been released.
  std::optional<v1::Update> FindPending(std::string_view model);

  // Newest first. No model means all.
  template <typename Resource>
  std::vector<Resource> List(std::optional<std::string_view> model, int limit = INT_MAX) {
    std::vector<Resource> resources;
    for (const Record& record : records_.List(kKind<Resource>.name, model, INT64_MAX, limit)) {
      Parse(record.body, resources.emplace_back());
    }
    return resources;
  }

  // Gives `resource` its id, caller and time, and puts it.
  template <typename Resource>
  void Add(Resource& resource, std::string_view caller) {
    resource.set_id(NextId(kKind<Resource>, resource.model()));
    resource.set_caller(caller);
    *resource.mutable_create_time() = Now();
    Put(resource);
  }

  // A pruned resource loses its references and attachments.
  template <typename Resource>
  void Put(const Resource& resource) {
    const Key key = KeyOf(resource);
    records_.Put(key, resource.SerializeAsString());
    Revise(key);
    if constexpr (requires { UsesOf(resource); }) {
      SetUses(key, resource.pruned() ? std::vector<Key>() : UsesOf(resource));
      if (resource.pruned()) records_.SetAttachments(key, {});
    }
  }

  // Fails the transaction if any of `used` is gone or pruned.
  void SetUses(const Key& key, const std::vector<Key>& used);
  // The digest of one attachment, or an empty string.
  std::string Attachment(const Key& key, std::string_view name);
  // Refused while something uses it.
  absl::Status Delete(const Key& key);

  // Differs after every change to the model, or to its releases, updates or pins.
  std::string Revision(std::string_view model);

  // What Remember stored for this call's request id. The same id on another request is an error.
  absl::StatusOr<std::optional<std::string>> Replay(const Call& call);
  void Remember(const Call& call, std::string_view model, std::string_view result);

  // Fails the transaction if `body` is no such message.
  void Parse(std::string_view body, google::protobuf::Message& message);

 private:
  bool Load(const Kind& kind, std::string_view model, std::string_view id,
            google::protobuf::Message& message);
  void Revise(const Key& changed);
  std::string NextId(const Kind& kind, std::string_view model);
  absl::Status NotFound(const Kind& kind, std::string_view model, std::string_view id);
  static absl::Status Pruned(const Key& key);

  Transaction& records_;
  std::string revised_;  // A model that this transaction has given a new revision.
};

// Gives a model that has changed a new etag, and puts it.
void PutChanged(Catalog& catalog, v1::Model& model);

// ABORTED, naming the live release and its maker, unless `etag` is empty or the model's.
absl::Status CheckEtag(Catalog& catalog, const v1::Model& model, std::string_view etag);

}  // namespace noflip
