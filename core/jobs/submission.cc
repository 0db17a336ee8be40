#include "core/jobs/submission.h"

#include <ranges>

#include "core/jobs/scheduling.h"
#include "core/jobs/workflows.h"
#include "core/store/datasets.h"
#include "core/store/uploads.h"

namespace noflip {
namespace {

using Sources = google::protobuf::RepeatedPtrField<v1::RowSource>;

template <typename Request>
std::vector<std::pair<std::string, Sources*>> SourcesOf(Request& request) {
  std::vector<std::pair<std::string, Sources*>> sources;
  if constexpr (requires { request.train(); })
    sources.emplace_back("train", request.mutable_train());
  if constexpr (requires { request.dev(); }) sources.emplace_back("dev", request.mutable_dev());
  if constexpr (requires { request.data(); }) sources.emplace_back("data", request.mutable_data());
  if constexpr (requires { request.unlabelled(); }) {
    sources.emplace_back("unlabelled", request.mutable_unlabelled());
  }
  return sources;
}

absl::StatusOr<HeldBlobs> CopyRows(Registry& registry, const std::string& model,
                                   const std::vector<std::pair<std::string, Sources*>>& fields,
                                   std::map<std::string, size_t>& counts) {
  Files files;
  for (const auto& [name, sources] : fields) {
    if (sources->empty()) continue;
    ASSIGN_OR_RETURN(const Rows rows, ReadSources(registry, model, *sources, name != "unlabelled"));
    files[name] = EncodeRows(rows);
    counts[name] = rows.size();
  }
  return registry.blobs().Put(files);
}

absl::Status Queue(const Call& call, const JobSpec& spec, const HeldBlobs& rows,
                   const JobAdmission& admission, v1::Job& job) {
  Catalog& catalog = admission.catalog;
  if (UnfinishedJobs(catalog).size() >= kMaxUnfinishedJobs) {
    return absl::ResourceExhaustedError("100 jobs are waiting already; wait, or cancel some");
  }
  job.set_state(v1::Job::STATE_QUEUED);
  job.set_request_id(call.request_id);
  catalog.Add(job, call.caller);
  Attachments attachments = rows.digests();
  PutUnder(kUploadedFiles, admission.files, attachments);
  catalog.records().Put(SpecKey(job), spec.SerializeAsString());
  catalog.records().SetAttachments(SpecKey(job), attachments);
  catalog.SetUses(SpecKey(job), admission.needs);
  catalog.SaveRetryResult(call, job.model(), job.id());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> StoreJob(Registry& registry, const Call& call, JobSpec spec) {
  v1::Job job;
  RETURN_IF_ERROR(VisitRequest(spec, [&](auto& request, v1::Job::Kind kind) {
    job.set_model(request.model());
    job.set_kind(kind);
    for (const auto& [name, sources] : SourcesOf(request)) {
      RETURN_IF_ERROR(RecordUploadUses(registry, *sources, job.model()));
    }
    // A retry must be answered even if its rows are gone by now, so an error here is returned only
    // inside the transaction.
    std::map<std::string, size_t> counts;
    const absl::StatusOr<HeldBlobs> rows =
        CopyRows(registry, job.model(), SourcesOf(request), counts);
    return registry.Write([&](Catalog& catalog) -> absl::Status {
      ASSIGN_OR_RETURN(const std::optional<std::string> earlier, catalog.FindRetryResult(call));
      if (earlier) {
        job.set_id(*earlier);
        return absl::OkStatus();
      }
      if constexpr (requires { request.tags(); }) RETURN_IF_ERROR(CheckTags(request.tags()));
      JobAdmission admission{catalog};
      RETURN_IF_ERROR(Admit(request, admission));
      RETURN_IF_ERROR(rows.status());
      for (const auto& [name, sources] : SourcesOf(request)) sources->Clear();
      spec.set_work(EstimateWork(catalog, spec, counts));
      return Queue(call, spec, *rows, admission, job);
    });
  }));
  return job.id();
}

std::vector<v1::Job> UnfinishedJobs(Catalog& catalog) {
  const std::vector<Record> specs =
      catalog.records().List(kSpecKind, std::nullopt, INT64_MAX, INT_MAX);
  std::vector<v1::Job> jobs;
  for (const Record& spec : std::views::reverse(specs)) {
    if (auto job = catalog.Find<v1::Job>("", spec.key.name)) jobs.push_back(*std::move(job));
  }
  return jobs;
}

}  // namespace noflip
