#include "core/evaluate/explain.h"
#include "core/release/deletion.h"
#include "core/release/model_deletion.h"
#include "core/release/pins.h"
#include "core/release/settings.h"
#include "core/serving/forget.h"
#include "core/serving/reads.h"
#include "core/serving/review.h"
#include "core/store/datasets.h"
#include "core/update/bundle.h"
#include "server/handlers/handlers.h"
#include "server/handlers/next_command.h"
#include "server/handlers/text_pairs.h"
#include "server/handlers/transfers.h"

namespace noflip {
namespace {

using Handlers = std::map<std::string, Handler>;

template <typename Request, typename Reply>
Handler Read(Registry& registry, Reply (*work)(Registry&, const Request&)) {
  return Unary<Request>(
      [&registry, work](const Request& request) { return work(registry, request); });
}

template <typename Request, typename Reply>
Handler Write(Components& core, Reply (*work)(Registry&, PredictorCache&, const OnChange&,
                                              const Call&, const Request&)) {
  return Writing<Request>([&core, work](const Call& call, const Request& request) {
    return work(core.registry, core.predictors, core.refresh, call, request);
  });
}

template <typename Request>
Handler Publish(Publisher& publisher,
                absl::StatusOr<v1::Release> (Publisher::*work)(const Call&, const Request&)) {
  return Writing<Request>(std::bind_front(work, &publisher));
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

template <typename Request, typename Resource>
Handler Delete(Components& core) {
  return Writing<Request>([&core](const Call& call, const Request& request) {
    return DeleteResource<Resource>(core.registry, core.predictors, core.refresh, call,
                                    request.model(), request.id());
  });
}

void AddModels(Components& core, Handlers& on) {
  on["GetModel"] = Unary<v1::GetModelRequest>([&core](const auto& request) {
    core.kept_texts.Flush();
    return core.live.Describe(request.name());
  });
  on["ListModels"] = Unary<v1::ListModelsRequest>([&core](const auto& request) {
    core.kept_texts.Flush();
    return ListModels(core.registry, core.live, request);
  });
  on["UpdateModel"] = Writing<v1::UpdateModelRequest>(
      [&core](const Call& call, const auto& request) -> absl::StatusOr<v1::Model> {
        RETURN_IF_ERROR(UpdateModel(core.registry, core.predictors, core.refresh, call, request));
        core.AfterAdjusting(request.model().name());
        return core.live.Describe(request.model().name());
      });
  on["DeleteModel"] = Write(core, DeleteModel);
  on["RestoreModel"] = Writing<v1::RestoreModelRequest>(
      [&core](const Call& call, const auto& request) -> absl::StatusOr<v1::Model> {
        RETURN_IF_ERROR(RestoreModel(core.registry, core.refresh, call, request));
        return core.live.Describe(request.name());
      });
  on["ForgetTexts"] = Unary<v1::ForgetTextsRequest>([&core](const auto& request) {
    core.kept_texts.Flush();
    return ForgetTexts(core.registry, request);
  });
}

void AddReleasesAndPins(Components& core, Handlers& on) {
  Registry& registry = core.registry;
  on["CreateRelease"] = Publish(core.publisher, &Publisher::Release);
  on["Retune"] = Publish(core.publisher, &Publisher::Retune);
  on["Fix"] = Writing<v1::FixRequest>([&core](const Call& call, const auto& request) {
    core.kept_texts.Flush();
    return core.publisher.Fix(call, request);
  });
  on["Rollback"] = Publish(core.publisher, &Publisher::Rollback);
  on["GetRelease"] = Get<v1::GetReleaseRequest, v1::Release>(registry);
  on["ListReleases"] =
      List<v1::ListReleasesRequest>(registry, &v1::ListReleasesResponse::mutable_releases);
  on["Explain"] =
      Unary<v1::ExplainRequest>([&core](const auto& request) -> absl::StatusOr<v1::Explanation> {
        ASSIGN_OR_RETURN(Diagnosis diagnosis,
                         Explain(core.registry, core.predictors, core.evaluator, request));
        diagnosis.explanation.set_next_command(NextCommand(request, diagnosis));
        return std::move(diagnosis.explanation);
      });

  on["Review"] = Streaming<v1::ReviewRequest>([&core](const auto& request, RpcContext& rpc) {
    core.kept_texts.Flush();
    const auto check = [&rpc](int64_t, int64_t) {
      return rpc.Abandoned() ? absl::CancelledError("the caller has gone") : absl::OkStatus();
    };
    return Respond(rpc, Review(core.registry, core.predictors, core.live, request,
                               {check, core.batcher.yield()}));
  });

  on["CreatePins"] = Write(core, CreatePins);
  on["GetPin"] = Get<v1::GetPinRequest, v1::Pin>(registry);
  on["ListPins"] = List<v1::ListPinsRequest>(registry, &v1::ListPinsResponse::mutable_pins);
  on["DeletePin"] = Writing<v1::DeletePinRequest>([&core](const Call& call, const auto& request) {
    RETURN_IF_ERROR(DeleteResource<v1::Pin>(core.registry, core.predictors, core.refresh, call,
                                            request.model(), request.id()));
    core.AfterAdjusting(request.model());
    return absl::OkStatus();
  });
}

void AddCheckpointsAndUpdates(Components& core, Handlers& on) {
  Registry& registry = core.registry;
  on["GetCheckpoint"] = Get<v1::GetCheckpointRequest, v1::Checkpoint>(registry);
  on["ListCheckpoints"] =
      List<v1::ListCheckpointsRequest>(registry, &v1::ListCheckpointsResponse::mutable_checkpoints);
  on["DeleteCheckpoint"] = Delete<v1::DeleteCheckpointRequest, v1::Checkpoint>(core);

  on["GetUpdate"] = Read(registry, GetUpdate);
  on["ListUpdates"] =
      List<v1::ListUpdatesRequest>(registry, &v1::ListUpdatesResponse::mutable_updates);
  on["ListDevRows"] =
      Unary<v1::ListDevRowsRequest>(std::bind_front(&DevRowLister::List, &core.dev_rows));
  on["DeleteUpdate"] = Delete<v1::DeleteUpdateRequest, v1::Update>(core);
}

void AddDatasets(Components& core, Handlers& on) {
  Registry& registry = core.registry;
  on["CreateDataset"] =
      Writing<v1::CreateDatasetRequest>([&core](const Call& call, const auto& request) {
        core.kept_texts.Flush();
        return CreateDataset(core.registry, call, request);
      });
  on["GetDataset"] = Unary<v1::GetDatasetRequest>(
      [&registry](const auto& request) { return registry.Get<v1::Dataset>("", request.id()); });
  on["ListDatasets"] =
      List<v1::ListDatasetsRequest>(registry, &v1::ListDatasetsResponse::mutable_datasets);
  on["ListRows"] = Read(registry, ListRows);
  on["DeleteDataset"] =
      Writing<v1::DeleteDatasetRequest>([&core](const Call& call, const auto& request) {
        return DeleteResource<v1::Dataset>(core.registry, core.predictors, core.refresh, call, "",
                                           request.id());
      });
}

void AddTransfers(Components& core, Handlers& on) {
  on["UploadRows"] = [&core](RpcContext& rpc) {
    return Receive<v1::UploadRowsRequest>(core.registry, rpc);
  };
  on["UploadFiles"] = [&core](RpcContext& rpc) {
    return Receive<v1::UploadFilesRequest>(core.registry, rpc);
  };
  on["ExportBlend"] = Streaming<v1::ExportBlendRequest>(
      [&core](const auto& request, RpcContext& rpc) -> absl::Status {
        ASSIGN_OR_RETURN(const ExportedBlend blend,
                         ExportBlend(core.registry, core.predictors, core.evaluator, request));
        return Send(blend.files, rpc, blend.dev);
      });
  on["ExportUpdate"] =
      Streaming<v1::ExportUpdateRequest>([&core](const auto& request, RpcContext& rpc) {
        return Send(ExportUpdate(core.registry, request), rpc);
      });
}

}  // namespace

Service ModelService(Components& core) {
  Service service{"noflip.v1.ModelService"};
  AddModels(core, service.handlers);
  AddReleasesAndPins(core, service.handlers);
  AddCheckpointsAndUpdates(core, service.handlers);
  AddDatasets(core, service.handlers);
  AddTransfers(core, service.handlers);
  return WithJoinedPairs(std::move(service));
}

}  // namespace noflip
