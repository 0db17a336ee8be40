#include "server/handlers/handlers.h"
#include "server/handlers/text_pairs.h"

namespace noflip {

Service InferenceService(Components& core) {
  const auto predict = [&core](const v1::PredictRequest& request, RpcContext& rpc) {
    return Respond(rpc, core.predictions.Predict(request, CallerOf(rpc)));
  };
  const auto feedback = [&core](const v1::SendFeedbackRequest& request,
                                RpcContext& rpc) -> absl::Status {
    const Grant& caller = rpc.caller();
    if (request.source() == v1::SendFeedbackRequest::SOURCE_SAMPLE &&
        caller.role == Role::kPredict && !caller.samples) {
      return absl::PermissionDeniedError(
          "sampled feedback drives alerts, so the role predict needs allow=samples to send it; "
          "complaints need nothing");
    }
    ASSIGN_OR_RETURN(const Call call, CallOf(rpc, request));
    return Respond(rpc, core.feedback.Send(call, request, [&] { return rpc.Abandoned(); }));
  };
  Service service =
      WithJoinedPairs({"noflip.v1.InferenceService",
                       {{"SendFeedback", Streaming<v1::SendFeedbackRequest>(feedback)}}});
  // A prediction has its pairs in two lists, which PredictHandler joins itself.
  service.handlers["Predict"] = Streaming<v1::PredictRequest>(predict);
  return service;
}

}  // namespace noflip
