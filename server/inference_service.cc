#include "core/traffic/feedback.h"
#include "server/rpc.h"

namespace noflip {

Service InferenceService(Backend backend) {
  const auto predict = [backend](const v1::PredictRequest& request, Exchange& exchange) {
    return Respond(exchange, backend.traffic.Predict(request, AskerOf(exchange)));
  };
  const auto feedback = [backend](const v1::SendFeedbackRequest& request,
                                  Exchange& exchange) -> absl::Status {
    const Grant& caller = exchange.caller();
    if (request.source() == v1::SendFeedbackRequest::SOURCE_SAMPLE &&
        caller.role == Role::kPredict && !caller.samples) {
      return absl::PermissionDeniedError(
          "sampled feedback drives alerts, so the role predict needs allow=samples to send it; "
          "complaints need nothing");
    }
    ASSIGN_OR_RETURN(const Call call, CallOf(exchange, request));
    return Respond(exchange, SendFeedback(backend.runtime, backend.traffic.intake(), call, request,
                                          [&] { return exchange.Abandoned(); }));
  };
  return {"noflip.v1.InferenceService",
          {{"Predict", Streaming<v1::PredictRequest>(predict)},
           {"SendFeedback", Streaming<v1::SendFeedbackRequest>(feedback)}}};
}

}  // namespace noflip
