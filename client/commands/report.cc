#include <algorithm>

#include "client/cli/advice.h"
#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/report/measurements.h"
#include "client/report/page.h"
#include "client/rpc/methods.h"
#include "client/transfer/download.h"
#include "client/transfer/rows.h"
#include "client/view/figures.h"

namespace noflip::client {
namespace {

absl::Status CheckUsage(const Arguments& arguments) {
  if (arguments.Has("--plane") && arguments.All("--plane").size() != 3) {
    return UsageError("--plane takes three checkpoints, such as v1,v2,v3");
  }
  const std::vector<std::string> compared = arguments.All("--compare");
  if (compared.size() > 1 && std::ranges::count(compared, "all") > 0) {
    return UsageError("--compare takes either updates or the word all");
  }
  return absl::OkStatus();
}

// A report takes several jobs, so each gets a request id of its own.
template <typename Request>
absl::StatusOr<v1::Job> RunPart(Invocation& run, const Rpc<Request, v1::Job>& rpc, Request request,
                                const RowSources& data, std::string_view part) {
  request.set_model(run.model());
  *request.mutable_data() = data;
  if (const std::string id = run.arguments().Text("--request-id"); !id.empty()) {
    request.set_request_id(absl::StrCat(id, "/", part));
  }
  ASSIGN_OR_RETURN(v1::Job job, run.Call(rpc, std::move(request)));
  return AwaitJob(run, std::move(job));
}

absl::Status AddComparison(Invocation& run, const RowSources& data, Report& report) {
  v1::CompareRequest request;
  for (const std::string& update : run.arguments().All("--compare")) {
    if (update != "all") request.add_updates(update);
  }
  if (const auto accuracy = run.arguments().Number("--accuracy")) request.set_accuracy(*accuracy);
  ASSIGN_OR_RETURN(const v1::Job job, RunPart(run, kCompare, request, data, "compare"));
  report.comparison = job.comparison();
  std::ranges::for_each(job.comparison().warnings(), Warn);
  return absl::OkStatus();
}

absl::Status AddPlane(Invocation& run, const RowSources& data, Report& report) {
  v1::MapPlaneRequest request;
  for (const std::string& id : run.arguments().All("--plane")) request.add_checkpoints(id);
  request.set_resolution(static_cast<int>(run.arguments().Number("--resolution").value_or(0)));
  ASSIGN_OR_RETURN(const v1::Job job, RunPart(run, kMapPlane, request, data, "plane"));
  report.plane = job.plane();
  std::ranges::for_each(job.plane().warnings(), Warn);
  return absl::OkStatus();
}

absl::Status AddHistory(Invocation& run, Report& report) {
  v1::ListReleasesRequest releases;
  releases.set_model(run.model());
  ASSIGN_OR_RETURN(v1::ListReleasesResponse timeline, run.List(kListReleases, releases));
  report.releases.Swap(timeline.mutable_releases());
  v1::ListPinsRequest pins;
  pins.set_model(run.model());
  ASSIGN_OR_RETURN(v1::ListPinsResponse pinned, run.List(kListPins, pins));
  report.pins.Swap(pinned.mutable_pins());
  v1::ListJobsRequest jobs;
  jobs.set_model(run.model());
  ASSIGN_OR_RETURN(v1::ListJobsResponse latest, run.Call(kListJobs, jobs));
  report.jobs.Swap(latest.mutable_jobs());
  return absl::OkStatus();
}

absl::Status AddUpdate(Invocation& run, const std::string& id, Report& report) {
  v1::GetUpdateRequest lookup;
  lookup.set_model(run.model());
  lookup.set_id(id);
  ASSIGN_OR_RETURN(v1::Update update, run.Call(kGetUpdate, lookup));
  v1::ListDevRowsRequest request;
  request.set_model(run.model());
  request.set_update(update.id());
  ASSIGN_OR_RETURN(v1::ListDevRowsResponse dev, run.List(kListDevRows, request));
  report.update = std::move(update);
  report.rows.Swap(dev.mutable_rows());
  return absl::OkStatus();
}

// Adds the named, pending or live update, if there is one.
absl::Status AddDial(Invocation& run, Report& report) {
  if (run.arguments().Has("--update"))
    return AddUpdate(run, run.arguments().Text("--update"), report);
  const v1::Model& model = report.model;
  if (model.pending_update_stale()) {
    Warn(absl::StrCat(model.pending_update(),
                      " is stale, since it starts from other weights than are live; name it with "
                      "--update to see it all the same"));
  }
  const bool pending = !model.pending_update().empty() && !model.pending_update_stale();
  const std::string& id = pending ? model.pending_update() : model.update();
  if (id.empty()) return absl::OkStatus();
  absl::Status status = AddUpdate(run, id, report);
  if (!absl::IsDataLoss(status)) return status;
  Warn(absl::StrCat("the report has no dial for ", id, ": ", DescribeError(status)));
  return absl::OkStatus();
}

absl::Status WriteReport(Invocation& run) {
  const Arguments& arguments = run.arguments();
  RETURN_IF_ERROR(CheckUsage(arguments));
  Report report;
  ASSIGN_OR_RETURN(report.model, run.FetchModel());
  RETURN_IF_ERROR(AddHistory(run, report));
  RETURN_IF_ERROR(AddDial(run, report));
  ASSIGN_OR_RETURN(const RowSources data, SendRows(run, "--data"));
  if (arguments.Has("--compare")) RETURN_IF_ERROR(AddComparison(run, data, report));
  if (arguments.Has("--plane")) RETURN_IF_ERROR(AddPlane(run, data, report));
  ASSIGN_OR_RETURN(report.measurements, Measure(run, report, data));
  return SaveFile(run, arguments.Text("--out"), ReportPage(report), "the report on " + run.model());
}

}  // namespace

Command ReportCommand() {
  return {.name = "report",
          .summary = "Save the console's page of a model as one interactive HTML file",
          .examples = {"noflip report intents --out report.html",
                       "noflip report intents --out report.html --checkpoint v3 --data test.csv",
                       "noflip report intents --out report.html --compare all --plane v1,v2,v3"},
          .parameters =
              {{ModelName(), Flag("--out", "FILE", "The file to write").Path().Required(),
                RowsFlag("--data", "Labelled rows to measure on, besides dev rows"),
                Flag("--checkpoint", "V", "Also measure this checkpoint against what is live"),
                Flag("--update", "U", "The dial's update; by default the pending or live one"),
                Flag("--compare", "U,U,...", "Add a comparison of these updates, or of all")
                    .CommaList(),
                Flag("--accuracy", "X", "The comparison's target accuracy")
                    .Fraction()
                    .Needs("--compare"),
                Flag("--plane", "V,V,V", "Add the plane through three checkpoints, old first")
                    .CommaList(),
                Flag("--resolution", "N", "The plane's places along each side; by default 9")
                    .Whole(3, 25)
                    .Needs("--plane")},
               ColumnFlags()},
          .run = WriteReport};
}

}  // namespace noflip::client
