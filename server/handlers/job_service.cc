#include "server/handlers/handlers.h"
#include "server/handlers/text_pairs.h"

namespace noflip {
namespace {

template <typename Request>
Handler Start(JobRunner& jobs, Request* (JobSpec::*field)()) {
  return Writing<Request>([&jobs, field](const Call& call, const Request& request) {
    JobSpec spec;
    *(spec.*field)() = request;
    return jobs.Submit(call, std::move(spec));
  });
}

}  // namespace

Service JobService(JobRunner& jobs) {
  Service service{"noflip.v1.JobService"};
  std::map<std::string, Handler>& on = service.handlers;
  on["Train"] = Start(jobs, &JobSpec::mutable_train);
  on["ImportCheckpoint"] = Start(jobs, &JobSpec::mutable_import_checkpoint);
  on["TrainUpdate"] = Start(jobs, &JobSpec::mutable_train_update);
  on["Pair"] = Start(jobs, &JobSpec::mutable_pair);
  on["ImportUpdate"] = Start(jobs, &JobSpec::mutable_import_update);
  on["RunSweep"] = Start(jobs, &JobSpec::mutable_sweep);
  on["Evaluate"] = Start(jobs, &JobSpec::mutable_evaluate);
  on["Compare"] = Start(jobs, &JobSpec::mutable_compare);
  on["MapPlane"] = Start(jobs, &JobSpec::mutable_map_plane);

  on["GetJob"] =
      Unary<v1::GetJobRequest>([&jobs](const auto& request) { return jobs.Get(request.id()); });
  on["ListJobs"] =
      Unary<v1::ListJobsRequest>([&jobs](const auto& request) { return jobs.List(request); });
  on["CancelJob"] = Unary<v1::CancelJobRequest>(
      [&jobs](const auto& request) { return jobs.Cancel(request.id()); });
  on["WatchJob"] = Streaming<v1::WatchJobRequest>([&jobs](const auto& request, RpcContext& rpc) {
    return jobs.Watch(
        request.id(), [&](const v1::Job& job) { rpc.Write(job).IgnoreError(); },
        [&] { return rpc.Abandoned(); });
  });
  return WithJoinedPairs(std::move(service));
}

}  // namespace noflip
