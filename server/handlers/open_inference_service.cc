#include "core/base/version.h"
#include "server/handlers/handlers.h"
#include "server/handlers/open_inference.h"

namespace noflip {
namespace {

// A call that is always answered alike, since the port opens only once the server is warm.
template <typename Request, typename Reply>
Handler Always(const Reply& reply) {
  return Unary<Request>([reply](const Request&) { return absl::StatusOr<Reply>(reply); });
}

// What is live, once it is known that this version could be served.
absl::StatusOr<std::shared_ptr<const LiveModel>> Find(Components& core, const std::string& model,
                                                      const std::string& version) {
  ASSIGN_OR_RETURN(const v1::PredictRequest request, RequestFor(model, version));
  ASSIGN_OR_RETURN(std::shared_ptr<const LiveModel> live, core.live.Get(model));
  if (!version.empty() && version != live->model.release()) {
    RETURN_IF_ERROR(Resolve(core.registry, model, Which::Of(request)).status());
  }
  return live;
}

}  // namespace

Service OpenInferenceService(Components& core) {
  using namespace inference;  // NOLINT(google-build-using-namespace): every type below is its.
  Service service{"inference.GRPCInferenceService"};
  std::map<std::string, Handler>& on = service.handlers;

  ServerLiveResponse alive;
  alive.set_live(true);
  on["ServerLive"] = Always<ServerLiveRequest>(alive);
  ServerReadyResponse ready;
  ready.set_ready(true);
  on["ServerReady"] = Always<ServerReadyRequest>(ready);
  ServerMetadataResponse server;
  server.set_name("noflip");
  server.set_version(Version());
  on["ServerMetadata"] = Always<ServerMetadataRequest>(server);

  on["ModelReady"] = Unary<ModelReadyRequest>([&core](const auto& request) {
    const auto live = Find(core, request.name(), request.version());
    ModelReadyResponse reply;
    reply.set_ready(live.ok() && (*live)->predictor.ok());
    return absl::StatusOr<ModelReadyResponse>(reply);
  });
  on["ModelMetadata"] = Unary<ModelMetadataRequest>(
      [&core](const auto& request) -> absl::StatusOr<ModelMetadataResponse> {
        ASSIGN_OR_RETURN(const auto live, Find(core, request.name(), request.version()));
        ModelMetadataResponse reply;
        reply.set_name(request.name());
        reply.add_versions(live->model.release());
        reply.set_platform("noflip");
        DescribeTensors(live->model.input() == v1::TEXT_INPUT_PAIR, reply);
        return reply;
      });
  on["ModelInfer"] = Streaming<ModelInferRequest>(
      [&core](const ModelInferRequest& request, RpcContext& rpc) -> absl::Status {
        ASSIGN_OR_RETURN(const v1::PredictRequest ours, FromOpenInference(request));
        ASSIGN_OR_RETURN(const v1::PredictResponse response,
                         core.predictions.Predict(ours, CallerOf(rpc)));
        return rpc.Write(ToOpenInference(request, response));
      });
  return service;
}

}  // namespace noflip
