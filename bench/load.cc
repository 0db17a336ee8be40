// Sends Predict calls from one thread, so that it takes little of the server's cores. Reads a plan
// as JSON: address, model, clients, pause (seconds before each call), and requests, each with its
// texts and maybe an alpha. Prints the seconds in all, each call's seconds, and the labels.
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/proto_utils.h>

#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "noflip/v1/prediction.pb.h"

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using noflip::v1::PredictRequest;
using noflip::v1::PredictResponse;

struct Call {
  size_t index = 0;
  Clock::time_point start = Clock::now();
  grpc::ClientContext context;
  PredictResponse reply;
  grpc::Status status;
};

std::vector<PredictRequest> RequestsOf(const nlohmann::json& plan) {
  std::vector<PredictRequest> requests;
  for (const nlohmann::json& planned : plan.at("requests")) {
    PredictRequest& request = requests.emplace_back();
    request.set_model(plan.at("model").get<std::string>());
    for (const nlohmann::json& text : planned.at("texts"))
      request.add_texts(text.get<std::string>());
    if (planned.contains("alpha")) request.set_alpha(planned.at("alpha"));
  }
  return requests;
}

nlohmann::json Run(const nlohmann::json& plan) {
  const std::vector<PredictRequest> requests = RequestsOf(plan);
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel =
      grpc::CreateCustomChannel(plan.at("address"), grpc::InsecureChannelCredentials(), arguments);
  channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10));
  grpc::TemplatedGenericStub<PredictRequest, PredictResponse> stub(channel);
  grpc::CompletionQueue queue;
  const Seconds pause(plan.at("pause").get<double>());
  size_t next = 0;
  const auto send = [&] {
    if (next == requests.size()) return;
    std::this_thread::sleep_for(pause);
    auto* call = new Call{.index = next++};
    const auto reader = stub.PrepareUnaryCall(&call->context, "/noflip.v1.InferenceService/Predict",
                                              requests[call->index], &queue);
    reader->StartCall();
    reader->Finish(&call->reply, &call->status, call);
  };

  std::vector<double> seconds(requests.size());
  std::vector<std::vector<std::string>> labels(requests.size());
  std::string failure;
  const Clock::time_point start = Clock::now();
  for (int client = 0; client < plan.at("clients"); ++client) send();
  for (size_t done = 0; done < requests.size(); ++done) {
    void* tag = nullptr;
    bool fine = false;
    queue.Next(&tag, &fine);
    const std::unique_ptr<Call> call(static_cast<Call*>(tag));
    seconds[call->index] = Seconds(Clock::now() - call->start).count();
    if (!call->status.ok()) failure = call->status.error_message();
    for (const auto& one : call->reply.predictions()) labels[call->index].push_back(one.label());
    send();
  }
  if (!failure.empty()) throw std::runtime_error(failure);
  return {
      {"seconds", Seconds(Clock::now() - start).count()}, {"calls", seconds}, {"labels", labels}};
}

}  // namespace

int main() {
  try {
    std::cout << Run(nlohmann::json::parse(std::cin)) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "bench_load: " << error.what() << '\n';
    return 1;
  }
}
