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
absl::StatusOr<std::shared_ptr<const LiveModel>> Find(Runtime& runtime, const std::string& model,
                                                      const std::string& version) {
  ASSIGN_OR_RETURN(const v1::PredictRequest request, RequestFor(model, version));
  ASSIGN_OR_RETURN(std::shared_ptr<const LiveModel> live, runtime.live.Get(model));
  if (!version.empty() && version != live->model.release()) {
    RETURN_IF_ERROR(runtime.Resolve(model, Which::Of(request)).status());
  }
  return live;
}

}  // namespace

Service OpenInferenceService(Dependencies deps) {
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

  on["ModelReady"] = Unary<ModelReadyRequest>([deps](const auto& request) {
    const auto live = Find(deps.runtime, request.name(), request.version());
    ModelReadyResponse reply;
    reply.set_ready(live.ok() && (*live)->blend.ok());
    return absl::StatusOr<ModelReadyResponse>(reply);
  });
  on["ModelMetadata"] = Unary<ModelMetadataRequest>(
      [deps](const auto& request) -> absl::StatusOr<ModelMetadataResponse> {
        ASSIGN_OR_RETURN(const auto live, Find(deps.runtime, request.name(), request.version()));
        ModelMetadataResponse reply;
        reply.set_name(request.name());
        reply.add_versions(live->model.release());
        reply.set_platform("noflip");
        DescribeTensors(reply);
        return reply;
      });
  on["ModelInfer"] = Streaming<ModelInferRequest>([deps](const ModelInferRequest& request,
                                                         RpcContext& rpc) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::PredictRequest ours, FromOpenInference(request));
    ASSIGN_OR_RETURN(const v1::PredictResponse response, deps.traffic.Predict(ours, AskerOf(rpc)));
    return rpc.Write(ToOpenInference(request, response));
  });
  return service;
}

}  // namespace noflip
