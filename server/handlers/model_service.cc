#include "core/evaluate/dev_rows.h"
#include "core/evaluate/explain.h"
#include "core/jobs/bundle.h"
#include "core/release/deletion.h"
#include "core/release/model_deletion.h"
#include "core/release/pins.h"
#include "core/release/release.h"
#include "core/release/settings.h"
#include "core/serving/reads.h"
#include "core/store/datasets.h"
#include "core/traffic/forget.h"
#include "server/handlers/handlers.h"
#include "server/handlers/transfers.h"

namespace noflip {
namespace {

using Handlers = std::map<std::string, Handler>;

template <typename Part, typename Request, typename Reply>
Handler Read(Part& part, Reply (*work)(Part&, const Request&)) {
  return Unary<Request>([&part, work](const Request& request) { return work(part, request); });
}

template <typename Request, typename Reply>
Handler Write(Runtime& runtime, Reply (*work)(Runtime&, const Call&, const Request&)) {
  return Writing<Request>([&runtime, work](const Call& call, const Request& request) {
    return work(runtime, call, request);
  });
}

template <typename Request, typename Resource>
Handler Get(Registry& registry) {
  return Unary<Request>([&registry](const Request& request) {
    return registry.Get<Resource>(request.model(), request.id());
  });
}

template <typename Request, typename Reply, typename Resource>
Handler List(Registry& registry, google::protobuf::RepeatedPtrField<Resource>* (Reply::*field)()) {
  return Unary<Request>([&registry, field](const Request& request) -> absl::StatusOr<Reply> {
    Reply reply;
    ASSIGN_OR_RETURN(*reply.mutable_next_page_token(),
                     ListResources(registry, request, *(reply.*field)()));
    return reply;
  });
}

template <typename Request, typename Work>
Handler Delete(Runtime& runtime, Work* work) {
  return Writing<Request>([&runtime, work](const Call& call, const Request& request) {
    return work(runtime, call, request.model(), request.id());
  });
}

void AddModels(Dependencies deps, Handlers& on) {
  on["GetModel"] = Unary<v1::GetModelRequest>([deps](const auto& request) {
    deps.traffic.kept_texts().Flush();
    return deps.runtime.live.Describe(request.name());
  });
  on["ListModels"] = Unary<v1::ListModelsRequest>([deps](const auto& request) {
    deps.traffic.kept_texts().Flush();
    return ListModels(deps.runtime, request);
  });
  on["UpdateModel"] = Write(deps.runtime, UpdateModel);
  on["DeleteModel"] = Write(deps.runtime, DeleteModel);
  on["RestoreModel"] = Write(deps.runtime, RestoreModel);
  on["ForgetTexts"] = Unary<v1::ForgetTextsRequest>([deps](const auto& request) {
    deps.traffic.kept_texts().Flush();
    return ForgetTexts(deps.runtime.registry, request);
  });
}

void AddReleasesAndPins(Runtime& runtime, Handlers& on) {
  Registry& registry = runtime.registry;
  on["CreateRelease"] = Write(runtime, CreateRelease);
  on["Retune"] = Write(runtime, Retune);
  on["Rollback"] = Write(runtime, Rollback);
  on["GetRelease"] = Get<v1::GetReleaseRequest, v1::Release>(registry);
  on["ListReleases"] =
      List<v1::ListReleasesRequest>(registry, &v1::ListReleasesResponse::mutable_releases);
  on["Explain"] = Read(runtime, Explain);

  on["CreatePins"] = Write(runtime, CreatePins);
  on["GetPin"] = Get<v1::GetPinRequest, v1::Pin>(registry);
  on["ListPins"] = List<v1::ListPinsRequest>(registry, &v1::ListPinsResponse::mutable_pins);
  on["DeletePin"] = Delete<v1::DeletePinRequest>(runtime, DeletePin);
}

void AddCheckpointsAndUpdates(Runtime& runtime, Handlers& on) {
  Registry& registry = runtime.registry;
  on["GetCheckpoint"] = Get<v1::GetCheckpointRequest, v1::Checkpoint>(registry);
  on["ListCheckpoints"] =
      List<v1::ListCheckpointsRequest>(registry, &v1::ListCheckpointsResponse::mutable_checkpoints);
  on["DeleteCheckpoint"] = Delete<v1::DeleteCheckpointRequest>(runtime, DeleteCheckpoint);

  on["GetUpdate"] = Read(registry, GetUpdate);
  on["ListUpdates"] =
      List<v1::ListUpdatesRequest>(registry, &v1::ListUpdatesResponse::mutable_updates);
  on["ListDevRows"] = Read(runtime, ListDevRows);
  on["DeleteUpdate"] = Delete<v1::DeleteUpdateRequest>(runtime, DeleteUpdate);
}

void AddDatasets(Dependencies deps, Handlers& on) {
  Registry& registry = deps.runtime.registry;
  on["CreateDataset"] =
      Writing<v1::CreateDatasetRequest>([deps](const Call& call, const auto& request) {
        deps.traffic.kept_texts().Flush();
        return CreateDataset(deps.runtime.registry, call, request);
      });
  on["GetDataset"] = Unary<v1::GetDatasetRequest>(
      [&registry](const auto& request) { return registry.Get<v1::Dataset>("", request.id()); });
  on["ListDatasets"] =
      List<v1::ListDatasetsRequest>(registry, &v1::ListDatasetsResponse::mutable_datasets);
  on["ListRows"] = Read(registry, ListRows);
  on["DeleteDataset"] =
      Writing<v1::DeleteDatasetRequest>([deps](const Call& call, const auto& request) {
        return DeleteDataset(deps.runtime, call, request.id());
      });
}

void AddTransfers(Runtime& runtime, Handlers& on) {
  on["UploadRows"] = [&runtime](RpcContext& rpc) {
    return Receive<v1::UploadRowsRequest>(runtime.registry, rpc);
  };
  on["UploadFiles"] = [&runtime](RpcContext& rpc) {
    return Receive<v1::UploadFilesRequest>(runtime.registry, rpc);
  };
  on["ExportBlend"] =
      Streaming<v1::ExportBlendRequest>([&runtime](const auto& request, RpcContext& rpc) {
        return Send(ExportBlend(runtime, request), rpc);
      });
  on["ExportUpdate"] =
      Streaming<v1::ExportUpdateRequest>([&runtime](const auto& request, RpcContext& rpc) {
        return Send(ExportUpdate(runtime, request), rpc);
      });
}

}  // namespace

Service ModelService(Dependencies deps) {
  Service service{"noflip.v1.ModelService"};
  AddModels(deps, service.handlers);
  AddReleasesAndPins(deps.runtime, service.handlers);
  AddCheckpointsAndUpdates(deps.runtime, service.handlers);
  AddDatasets(deps, service.handlers);
  AddTransfers(deps.runtime, service.handlers);
  return service;
}

}  // namespace noflip
