#include "core/evaluate/dev_rows.h"
#include "core/evaluate/explain.h"
#include "core/jobs/bundle.h"
#include "core/release/deletion.h"
#include "core/release/pins.h"
#include "core/release/release.h"
#include "core/release/settings.h"
#include "core/serving/reads.h"
#include "core/store/datasets.h"
#include "noflip/v1/model_service.grpc.pb.h"
#include "server/rpc.h"
#include "server/transfers.h"

namespace noflip {
namespace {

using Context = grpc::ServerContext;
using Empty = google::protobuf::Empty;

class ModelService final : public v1::ModelService::Service {
 public:
  explicit ModelService(Backend backend)
      : backend_(backend), runtime_(backend.runtime), registry_(backend.runtime.registry) {}

  grpc::Status GetModel(Context* /*context*/, const v1::GetModelRequest* request,
                        v1::Model* reply) override {
    return backend_.Handle("GetModel", reply, [&] {
      backend_.traffic.kept_texts().Flush();
      return runtime_.live.Describe(request->name());
    });
  }
  grpc::Status ListModels(Context* /*context*/, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* reply) override {
    return backend_.Handle("ListModels", reply, [&] {
      backend_.traffic.kept_texts().Flush();
      return noflip::ListModels(runtime_, *request);
    });
  }
  grpc::Status UpdateModel(Context* context, const v1::UpdateModelRequest* request,
                           v1::Model* reply) override {
    return Write("UpdateModel", *context, *request, reply, noflip::UpdateModel);
  }
  grpc::Status DeleteModel(Context* context, const v1::DeleteModelRequest* request,
                           Empty* /*reply*/) override {
    return Delete("DeleteModel", *context, *request, noflip::DeleteModel, request->name(),
                  request->etag());
  }

  grpc::Status CreateRelease(Context* context, const v1::CreateReleaseRequest* request,
                             v1::Release* reply) override {
    return Write("CreateRelease", *context, *request, reply, noflip::CreateRelease);
  }
  grpc::Status Retune(Context* context, const v1::RetuneRequest* request,
                      v1::Release* reply) override {
    return Write("Retune", *context, *request, reply, noflip::Retune);
  }
  grpc::Status Rollback(Context* context, const v1::RollbackRequest* request,
                        v1::Release* reply) override {
    return Write("Rollback", *context, *request, reply, noflip::Rollback);
  }
  grpc::Status GetRelease(Context* /*context*/, const v1::GetReleaseRequest* request,
                          v1::Release* reply) override {
    return backend_.Handle("GetRelease", reply, [&] {
      return registry_.Get<v1::Release>(request->model(), request->id());
    });
  }
  grpc::Status ListReleases(Context* /*context*/, const v1::ListReleasesRequest* request,
                            v1::ListReleasesResponse* reply) override {
    return List("ListReleases", *request, *reply, *reply->mutable_releases());
  }
  grpc::Status Explain(Context* /*context*/, const v1::ExplainRequest* request,
                       v1::Explanation* reply) override {
    return backend_.Handle("Explain", reply, [&] { return noflip::Explain(runtime_, *request); });
  }

  grpc::Status CreatePins(Context* context, const v1::CreatePinsRequest* request,
                          v1::CreatePinsResponse* reply) override {
    return Write("CreatePins", *context, *request, reply, noflip::CreatePins);
  }
  grpc::Status GetPin(Context* /*context*/, const v1::GetPinRequest* request,
                      v1::Pin* reply) override {
    return backend_.Handle("GetPin", reply,
                           [&] { return registry_.Get<v1::Pin>(request->model(), request->id()); });
  }
  grpc::Status ListPins(Context* /*context*/, const v1::ListPinsRequest* request,
                        v1::ListPinsResponse* reply) override {
    return List("ListPins", *request, *reply, *reply->mutable_pins());
  }
  grpc::Status DeletePin(Context* context, const v1::DeletePinRequest* request,
                         Empty* /*reply*/) override {
    return Delete("DeletePin", *context, *request, noflip::DeletePin, request->model(),
                  request->id());
  }

  grpc::Status GetCheckpoint(Context* /*context*/, const v1::GetCheckpointRequest* request,
                             v1::Checkpoint* reply) override {
    return backend_.Handle("GetCheckpoint", reply, [&] {
      return registry_.Get<v1::Checkpoint>(request->model(), request->id());
    });
  }
  grpc::Status ListCheckpoints(Context* /*context*/, const v1::ListCheckpointsRequest* request,
                               v1::ListCheckpointsResponse* reply) override {
    return List("ListCheckpoints", *request, *reply, *reply->mutable_checkpoints());
  }
  grpc::Status DeleteCheckpoint(Context* context, const v1::DeleteCheckpointRequest* request,
                                Empty* /*reply*/) override {
    return Delete("DeleteCheckpoint", *context, *request, noflip::DeleteCheckpoint,
                  request->model(), request->id());
  }

  grpc::Status GetUpdate(Context* /*context*/, const v1::GetUpdateRequest* request,
                         v1::Update* reply) override {
    return backend_.Handle("GetUpdate", reply, [&] {
      return registry_.Get<v1::Update>(request->model(), request->id());
    });
  }
  grpc::Status ListUpdates(Context* /*context*/, const v1::ListUpdatesRequest* request,
                           v1::ListUpdatesResponse* reply) override {
    return List("ListUpdates", *request, *reply, *reply->mutable_updates());
  }
  grpc::Status ListDevRows(Context* /*context*/, const v1::ListDevRowsRequest* request,
                           v1::ListDevRowsResponse* reply) override {
    return backend_.Handle("ListDevRows", reply,
                           [&] { return noflip::ListDevRows(registry_, *request); });
  }
  grpc::Status DeleteUpdate(Context* context, const v1::DeleteUpdateRequest* request,
                            Empty* /*reply*/) override {
    return Delete("DeleteUpdate", *context, *request, noflip::DeleteUpdate, request->model(),
                  request->id());
  }

  grpc::Status CreateDataset(Context* context, const v1::CreateDatasetRequest* request,
                             v1::Dataset* reply) override {
    backend_.traffic.kept_texts().Flush();
    return Write("CreateDataset", *context, *request, reply,
                 [](Runtime& runtime, const Call& call, const auto& given) {
                   return noflip::CreateDataset(runtime.registry, call, given);
                 });
  }
  grpc::Status GetDataset(Context* /*context*/, const v1::GetDatasetRequest* request,
                          v1::Dataset* reply) override {
    return backend_.Handle("GetDataset", reply,
                           [&] { return registry_.Get<v1::Dataset>("", request->id()); });
  }
  grpc::Status ListDatasets(Context* /*context*/, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* reply) override {
    return List("ListDatasets", *request, *reply, *reply->mutable_datasets());
  }
  grpc::Status ListRows(Context* /*context*/, const v1::ListRowsRequest* request,
                        v1::ListRowsResponse* reply) override {
    return backend_.Handle("ListRows", reply,
                           [&] { return noflip::ListRows(registry_, *request); });
  }
  grpc::Status DeleteDataset(Context* context, const v1::DeleteDatasetRequest* request,
                             Empty* /*reply*/) override {
    return Delete("DeleteDataset", *context, *request, noflip::DeleteDataset, request->id());
  }

  grpc::Status UploadRows(Context* context, grpc::ServerReader<v1::UploadRowsRequest>* reader,
                          v1::Upload* reply) override {
    return backend_.Handle("UploadRows", reply,
                           [&] { return Receive(registry_, *context, *reader); });
  }
  grpc::Status UploadFiles(Context* context, grpc::ServerReader<v1::UploadFilesRequest>* reader,
                           v1::Upload* reply) override {
    return backend_.Handle("UploadFiles", reply,
                           [&] { return Receive(registry_, *context, *reader); });
  }
  grpc::Status ExportBlend(Context* /*context*/, const v1::ExportBlendRequest* request,
                           grpc::ServerWriter<v1::FileChunk>* writer) override {
    return backend_.Handle("ExportBlend",
                           [&] { return Send(noflip::ExportBlend(runtime_, *request), *writer); });
  }
  grpc::Status ExportUpdate(Context* /*context*/, const v1::ExportUpdateRequest* request,
                            grpc::ServerWriter<v1::FileChunk>* writer) override {
    return backend_.Handle("ExportUpdate",
                           [&] { return Send(noflip::ExportUpdate(runtime_, *request), *writer); });
  }

 private:
  template <typename Request, typename Reply, typename Work>
  grpc::Status Write(std::string_view method, const Context& context, const Request& request,
                     Reply* reply, const Work& work) {
    return backend_.Handle(method, reply, [&]() -> absl::StatusOr<Reply> {
      ASSIGN_OR_RETURN(const Call call, CallOf(context, request));
      return work(runtime_, call, request);
    });
  }

  template <typename Request, typename Work, typename... Names>
  grpc::Status Delete(std::string_view method, const Context& context, const Request& request,
                      const Work& work, const Names&... names) {
    return backend_.Handle(method, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call, CallOf(context, request));
      return work(runtime_, call, names...);
    });
  }

  template <typename Request, typename Reply, typename Resource>
  grpc::Status List(std::string_view method, const Request& request, Reply& reply,
                    google::protobuf::RepeatedPtrField<Resource>& out) {
    return backend_.Handle(method, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(*reply.mutable_next_page_token(), ListResources(registry_, request, out));
      return absl::OkStatus();
    });
  }

  Backend backend_;
  Runtime& runtime_;
  Registry& registry_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewModelService(Backend backend) {
  return std::make_unique<ModelService>(backend);
}

}  // namespace noflip
