#include "noflip/v1/job_service.grpc.pb.h"
#include "server/rpc.h"

namespace noflip {
namespace {

using Context = grpc::ServerContext;

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(Backend backend) : backend_(backend) {}

  grpc::Status Train(Context* context, const v1::TrainRequest* request, v1::Job* job) override {
    return Start("Train", *context, *request, &JobSpec::mutable_train, job);
  }
  grpc::Status ImportCheckpoint(Context* context, const v1::ImportCheckpointRequest* request,
                                v1::Job* job) override {
    return Start("ImportCheckpoint", *context, *request, &JobSpec::mutable_import_checkpoint, job);
  }
  grpc::Status TrainUpdate(Context* context, const v1::TrainUpdateRequest* request,
                           v1::Job* job) override {
    return Start("TrainUpdate", *context, *request, &JobSpec::mutable_train_update, job);
  }
  grpc::Status Pair(Context* context, const v1::PairRequest* request, v1::Job* job) override {
    return Start("Pair", *context, *request, &JobSpec::mutable_pair, job);
  }
  grpc::Status ImportUpdate(Context* context, const v1::ImportUpdateRequest* request,
                            v1::Job* job) override {
    return Start("ImportUpdate", *context, *request, &JobSpec::mutable_import_update, job);
  }
  grpc::Status RunSweep(Context* context, const v1::RunSweepRequest* request,
                        v1::Job* job) override {
    return Start("RunSweep", *context, *request, &JobSpec::mutable_sweep, job);
  }
  grpc::Status Evaluate(Context* context, const v1::EvaluateRequest* request,
                        v1::Job* job) override {
    return Start("Evaluate", *context, *request, &JobSpec::mutable_evaluate, job);
  }

  grpc::Status GetJob(Context* /*context*/, const v1::GetJobRequest* request,
                      v1::Job* job) override {
    return backend_.Handle("GetJob", job, [&] { return backend_.jobs.Get(request->id()); });
  }
  grpc::Status ListJobs(Context* /*context*/, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* reply) override {
    return backend_.Handle("ListJobs", reply, [&] { return backend_.jobs.List(*request); });
  }
  grpc::Status WatchJob(Context* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::Job>* writer) override {
    return backend_.Handle("WatchJob", [&] {
      return backend_.jobs.Watch(
          request->id(), [&](const v1::Job& job) { writer->Write(job); },
          [&] { return context->IsCancelled(); });
    });
  }
  grpc::Status CancelJob(Context* /*context*/, const v1::CancelJobRequest* request,
                         v1::Job* job) override {
    return backend_.Handle("CancelJob", job, [&] { return backend_.jobs.Cancel(request->id()); });
  }

 private:
  template <typename Request>
  grpc::Status Start(std::string_view method, const Context& context, const Request& request,
                     Request* (JobSpec::*field)(), v1::Job* job) {
    return backend_.Handle(method, job, [&]() -> absl::StatusOr<v1::Job> {
      ASSIGN_OR_RETURN(const Call call, CallOf(context, request));
      JobSpec spec;
      *(spec.*field)() = request;
      return backend_.jobs.Submit(call, std::move(spec));
    });
  }

  Backend backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewJobService(Backend backend) {
  return std::make_unique<JobService>(backend);
}

}  // namespace noflip
