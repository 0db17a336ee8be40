#include "core/traffic/feedback.h"
#include "noflip/v1/inference_service.grpc.pb.h"
#include "server/rpc.h"

namespace noflip {
namespace {

class InferenceService final : public v1::InferenceService::Service {
 public:
  explicit InferenceService(Backend backend) : backend_(backend) {}

  grpc::Status Predict(grpc::ServerContext* context, const v1::PredictRequest* request,
                       v1::PredictResponse* reply) override {
    const auto expired = [deadline = context->deadline()] {
      return std::chrono::system_clock::now() > deadline;
    };
    return backend_.Handle("Predict", reply,
                           [&] { return backend_.traffic.Predict(*request, expired); });
  }

  grpc::Status SendFeedback(grpc::ServerContext* context, const v1::SendFeedbackRequest* request,
                            v1::SendFeedbackResponse* reply) override {
    return backend_.Handle("SendFeedback", reply,
                           [&]() -> absl::StatusOr<v1::SendFeedbackResponse> {
                             ASSIGN_OR_RETURN(const Call call, CallOf(*context, *request));
                             return noflip::SendFeedback(backend_.runtime, call, *request);
                           });
  }

 private:
  Backend backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewInferenceService(Backend backend) {
  return std::make_unique<InferenceService>(backend);
}

}  // namespace noflip
