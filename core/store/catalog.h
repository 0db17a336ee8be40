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

// Typed access to the registry's resources within one transaction. Registry::Read and Write create
// it, and it lives only as long as their body runs.
//
// It maintains referential integrity: a resource cannot refer to one that is gone, and cannot be
// deleted while another refers to it. Database errors are sticky, as in Transaction.
class Catalog {
 public:
  explicit Catalog(Transaction& records) : records_(records) {}

  // Gives access to attachments, and to the records that are not resources of the API.
  Transaction& records() { return records_; }

  // `model` is ignored for datasets and jobs, whose ids are unique across models.
  template <typename Resource>
  std::optional<Resource> Find(std::string_view model, std::string_view id) {
    Resource resource;
    if (!Load(kKind<Resource>, model, id, resource)) return std::nullopt;
    return resource;
  }

  // The same as Find, but a missing resource is an error that names it.
  template <typename Resource>
  absl::StatusOr<Resource> Get(std::string_view model, std::string_view id) {
    if (std::optional<Resource> found = Find<Resource>(model, id)) return *std::move(found);
    return NotFound(kKind<Resource>, model, id);
  }

  // The same as Get, but a resource that retention has pruned is an error too.
  template <typename Resource>
  absl::StatusOr<Resource> GetUnpruned(std::string_view model, std::string_view id) {
    ASSIGN_OR_RETURN(Resource resource, Get<Resource>(model, id));
    if (resource.pruned()) return Pruned(KeyOf(resource));
    return resource;
  }

  absl::StatusOr<v1::Model> GetModel(std::string_view name) { return Get<v1::Model>(name, name); }
  absl::StatusOr<v1::Release> GetLive(std::string_view model);
  // Returns the newest update, if it has never been released.
  std::optional<v1::Update> FindPending(std::string_view model);

  // Lists resources, newest first. Without a model, it lists those of all models.
  template <typename Resource>
  std::vector<Resource> List(std::optional<std::string_view> model, int limit = INT_MAX) {
    std::vector<Resource> resources;
    for (const Record& record : records_.List(kKind<Resource>.name, model, INT64_MAX, limit)) {
      Parse(record.body, resources.emplace_back());
    }
    return resources;
  }

  // Stores a new resource, after setting its id, caller and creation time.
  template <typename Resource>
  void Add(Resource& resource, std::string_view caller) {
    resource.set_id(NextId(kKind<Resource>, resource.model()));
    resource.set_caller(caller);
    *resource.mutable_create_time() = Now();
    Put(resource);
  }

  // Stores a resource. A pruned one loses its references and attachments.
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
  // Returns the digest of one attachment, or an empty string if there is none.
  std::string Attachment(const Key& key, std::string_view name);
  // Returns an error if another record still refers to this one.
  absl::Status Delete(const Key& key);

  // Returns a value that changes whenever the model or its releases, updates or pins do. Replicas
  // poll it to learn when to reload.
  std::string Revision(std::string_view model);

  // These two make a write idempotent. The first returns the result that the second stored under
  // the call's request id, if any. Using one id for two different requests is an error.
  absl::StatusOr<std::optional<std::string>> FindRetryResult(const Call& call);
  void SaveRetryResult(const Call& call, std::string_view model, std::string_view result);

  // Fails the transaction if `body` cannot be parsed.
  void Parse(std::string_view body, google::protobuf::Message& message);

 private:
  bool Load(const Kind& kind, std::string_view model, std::string_view id,
            google::protobuf::Message& message);
  void Revise(const Key& changed);
  std::string NextId(const Kind& kind, std::string_view model);
  absl::Status NotFound(const Kind& kind, std::string_view model, std::string_view id);
  static absl::Status Pruned(const Key& key);

  Transaction& records_;
  std::string revised_;  // The last model that got a new revision in this transaction.
};

// Stores a model that has changed, with a new etag.
void PutChanged(Catalog& catalog, v1::Model& model);

// Returns ABORTED, naming the live release and who made it, unless `etag` is empty or current.
absl::Status CheckEtag(Catalog& catalog, const v1::Model& model, std::string_view etag);

}  // namespace noflip
