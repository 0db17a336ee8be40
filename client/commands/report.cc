#include <algorithm>

#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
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
  if (arguments.Has("--data") && compared.empty() && !arguments.Has("--plane")) {
    return UsageError(
        "--data needs --compare or --plane; an update's own curve is on its dev rows");
  }
  return absl::OkStatus();
}

// A report can take two jobs, so each gets a request id of its own.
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

// Adds the named, pending or live update. It is no error to have none if the report has a
// comparison or a plane.
absl::Status AddUpdate(Invocation& run, Report& report) {
  const v1::Model& model = report.model;
  const std::string pending = If(!model.pending_update_stale(), model.pending_update());
  for (const std::string& id : {run.arguments().Text("--update"), pending, model.update()}) {
    if (id.empty()) continue;
    v1::GetUpdateRequest lookup;
    lookup.set_model(model.name());
    lookup.set_id(id);
    ASSIGN_OR_RETURN(report.update, run.Call(kGetUpdate, lookup));
    v1::ListDevRowsRequest request;
    request.set_model(model.name());
    request.set_update(report.update->id());
    ASSIGN_OR_RETURN(v1::ListDevRowsResponse dev, run.List(kListDevRows, request));
    report.rows.Swap(dev.mutable_rows());
    return absl::OkStatus();
  }
  if (run.arguments().Has("--compare") || run.arguments().Has("--plane")) return absl::OkStatus();
  if (model.pending_update_stale()) {
    return absl::FailedPreconditionError(absl::StrCat(
        model.name(), " serves ", model.checkpoint(), " alone, and ", model.pending_update(),
        " is stale, since it starts from other weights; name it with --update to see it all the "
        "same"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      model.name(), " has no live or unreleased update to report on; make one with `noflip update ",
      model.name(), " --train FILE`, or name an earlier one with --update"));
}

absl::Status WriteReport(Invocation& run) {
  const Arguments& arguments = run.arguments();
  RETURN_IF_ERROR(CheckUsage(arguments));
  Report report;
  ASSIGN_OR_RETURN(report.model, run.FetchModel());
  RETURN_IF_ERROR(AddUpdate(run, report));
  ASSIGN_OR_RETURN(const RowSources data, SendRows(run, "--data"));
  if (arguments.Has("--compare")) RETURN_IF_ERROR(AddComparison(run, data, report));
  if (arguments.Has("--plane")) RETURN_IF_ERROR(AddPlane(run, data, report));
  return SaveFile(run, arguments.Text("--out"), ReportPage(report),
                  "the report on " + (report.update ? report.update->id() : run.model()));
}

}  // namespace

Command ReportCommand() {
  return {
      .name = "report",
      .summary = "Write an update's curve and flips as one interactive HTML file",
      .examples = {"noflip report intents --out report.html",
                   "noflip report intents --out report.html --compare all --plane v1,v2,v3"},
      .parameters = {{ModelName(), Flag("--out", "FILE", "The file to write").Path().Required(),
                      Flag("--update", "U",
                           "By default the newest if it can be released, else the live one"),
                      Flag("--compare", "U,U,...", "Add a comparison of these updates, or of all")
                          .CommaList(),
                      Flag("--accuracy", "X", "The comparison's target accuracy")
                          .Fraction()
                          .Needs("--compare"),
                      Flag("--plane", "V,V,V", "Add the plane through three checkpoints, old first")
                          .CommaList(),
                      Flag("--resolution", "N", "The plane's places along each side; by default 9")
                          .Whole(3, 25)
                          .Needs("--plane"),
                      RowsFlag("--data", "Rows for those two, else dev rows")},
                     ColumnFlags()},
      .run = WriteReport};
}

}  // namespace noflip::client
