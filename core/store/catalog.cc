#include "core/store/catalog.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip {

absl::StatusOr<v1::Release> Catalog::GetLive(std::string_view model) {
  ASSIGN_OR_RETURN(const v1::Model stored, GetModel(model));
  return Get<v1::Release>(model, stored.release());
}

std::optional<v1::Update> Catalog::FindPending(std::string_view model) {
  std::vector<v1::Update> newest = List<v1::Update>(model, 1);
  if (newest.empty() || newest[0].released() || newest[0].pruned()) return std::nullopt;
  return std::move(newest[0]);
}

void Catalog::SetUses(const Key& key, const std::vector<Key>& used) {
  for (const Key& target : used) {
    // Every resource that can be referred to has attachments, until it is pruned or deleted.
    if (records_.GetAttachments(target).empty()) records_.Fail(Pruned(target));
  }
  records_.SetUses(key, used);
}

std::string Catalog::Attachment(const Key& key, std::string_view name) {
  return records_.GetAttachments(key)[std::string(name)];
}

absl::Status Catalog::Delete(const Key& key) {
  std::vector<std::string> users;
  for (const Key& user : records_.UsersOf(key)) {
    users.push_back(absl::StrCat(user.kind, " ", user.name));
  }
  if (!users.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        key.kind, " ", key.name, " cannot be deleted while it is needed by ", Listed(users)));
  }
  records_.Delete(key);
  Revise(key);
  return absl::OkStatus();
}

std::string Catalog::Revision(std::string_view model) {
  return records_.Get({std::string(kRevisionKind), std::string(model), ""}).value_or("");
}

void Catalog::Revise(const Key& changed) {
  const std::array served = {kKind<v1::Model>.name, kKind<v1::Release>.name, kKind<v1::Update>.name,
                             kKind<v1::Pin>.name};
  if (changed.scope == revised_ || std::ranges::count(served, changed.kind) == 0) return;
  revised_ = changed.scope;
  records_.Put({std::string(kRevisionKind), changed.scope, ""},
               absl::StrCat(records_.NextNumber(kRevisionKind, "")));
}

absl::StatusOr<std::optional<std::string>> Catalog::FindRetryResult(const Call& call) {
  if (call.request_id.empty()) return std::nullopt;
  const std::optional<Record> record = records_.GetInAnyScope(kReceiptKind, call.request_id);
  if (!record) return std::nullopt;
  store::v1::Receipt receipt;
  Parse(record->body, receipt);
  if (receipt.fingerprint() != call.fingerprint) {
    return absl::InvalidArgumentError(absl::StrCat(
        "request id ", Quoted(call.request_id),
        " was already used for a different request; give each request an id of its own"));
  }
  return receipt.result();
}

void Catalog::SaveRetryResult(const Call& call, std::string_view model, std::string_view result) {
  if (call.request_id.empty()) return;
  store::v1::Receipt receipt;
  receipt.set_fingerprint(call.fingerprint);
  receipt.set_result(result);
  records_.Put({std::string(kReceiptKind), std::string(model), call.request_id},
               receipt.SerializeAsString());
}

void Catalog::Parse(std::string_view body, google::protobuf::Message& message) {
  if (!message.ParseFromString(body)) {
    records_.Fail(absl::DataLossError(
        absl::StrCat("the registry holds a malformed ", message.GetTypeName())));
  }
}

bool Catalog::Load(const Kind& kind, std::string_view model, std::string_view id,
                   google::protobuf::Message& message) {
  std::optional<std::string> body;
  if (!kind.unique_across_models) {
    body = records_.Get({std::string(kind.name), std::string(model), std::string(id)});
  } else if (std::optional<Record> record = records_.GetInAnyScope(kind.name, id)) {
    body = std::move(record->body);
  }
  if (body) Parse(*body, message);
  return body.has_value();
}

std::string Catalog::NextId(const Kind& kind, std::string_view model) {
  return absl::StrCat(kind.id_prefix,
                      records_.NextNumber(kind.name, kind.unique_across_models ? "" : model));
}

absl::Status Catalog::NotFound(const Kind& kind, std::string_view model, std::string_view id) {
  const bool is_model = kind.name == kKind<v1::Model>.name;
  ErrorMetadata metadata = {
      {"kind", std::string(kind.name)},
      {"list_method", absl::StrCat("List", absl::AsciiStrToUpper(kind.name.substr(0, 1)),
                                   kind.name.substr(1), "s")}};
  if (kind.unique_across_models && !is_model) {
    return WithReason(absl::NotFoundError(absl::StrCat("there is no ", kind.name, " ", Quoted(id))),
                      reasons::kUnknownId, metadata);
  }
  if (!is_model && Find<v1::Model>(model, model)) {
    metadata["model"] = model;
    return WithReason(
        absl::NotFoundError(absl::StrCat(model, " has no ", kind.name, " ", Quoted(id))),
        kind.name == kKind<v1::Release>.name ? reasons::kUnknownRelease
                                             : reasons::kUnknownIdInModel,
        metadata);
  }
  std::vector<std::string> names;
  for (const v1::Model& known : List<v1::Model>(std::nullopt)) names.push_back(known.name());
  const std::string cause = "there is no model " + Quoted(model);
  if (names.empty()) return WithReason(absl::NotFoundError(cause), reasons::kNoModels);
  return absl::NotFoundError(absl::StrCat(cause, "; this server has ", Listed(names)));
}

absl::Status Catalog::Pruned(const Key& key) {
  return absl::FailedPreconditionError(absl::StrCat(
      key.kind, " ", key.name, " of ", key.scope,
      " is no longer kept: it was deleted, or is older than the model's `keep` setting allows"));
}

void PutChanged(Catalog& catalog, v1::Model& model) {
  model.set_etag(Sha256Hex(model.SerializeAsString()).substr(0, 10));
  catalog.Put(model);
}

absl::Status CheckEtag(Catalog& catalog, const v1::Model& model, std::string_view etag) {
  if (etag.empty() || etag == model.etag()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::Release live, catalog.GetLive(model.name()));
  return WithReason(
      absl::AbortedError(absl::StrCat(
          model.name(), " has changed in the meantime, so nothing was done: ", live.id(),
          " is live at alpha ", live.alpha(), ", made by ", Printable(live.caller()),
          live.reason().empty() ? "" : " for " + Quoted(live.reason()))),
      reasons::kEtagMismatch, {{"model", model.name()}});
}

}  // namespace noflip
