#include "client/cli/flags.h"
#include "client/commands/commands.h"
#include "client/report/page.h"
#include "client/rpc/methods.h"
#include "client/transfer/download.h"

namespace noflip::client {
namespace {

absl::StatusOr<v1::Update> ChosenUpdate(Invocation& run, const v1::Model& model) {
  for (const std::string& id :
       {run.arguments().Text("--update"), model.pending_update(), model.update()}) {
    if (id.empty()) continue;
    v1::GetUpdateRequest request;
    request.set_model(model.name());
    request.set_id(id);
    return run.Call(kGetUpdate, request);
  }
  return absl::FailedPreconditionError(absl::StrCat(
      model.name(), " has no live or unreleased update to report on; make one with `noflip update ",
      model.name(), " --train FILE`, or name an earlier one with --update"));
}

absl::Status Report(Invocation& run) {
  v1::GetModelRequest lookup;
  lookup.set_name(run.model());
  ASSIGN_OR_RETURN(const v1::Model model, run.Call(kGetModel, lookup));
  ASSIGN_OR_RETURN(const v1::Update update, ChosenUpdate(run, model));
  v1::ListDevRowsRequest request;
  request.set_model(model.name());
  request.set_update(update.id());
  ASSIGN_OR_RETURN(const v1::ListDevRowsResponse dev, run.List(kListDevRows, request));
  return SaveFile(run, run.arguments().Text("--out"), ReportPage(model, update, dev.rows()),
                  "the report on " + update.id());
}

}  // namespace

Command ReportCommand() {
  return {.name = "report",
          .summary = "Write an update's curve and flips as one interactive HTML file",
          .examples = {"noflip report intents --out report.html"},
          .parameters = {{ModelName(), Flag("--out", "FILE", "The file to write").Path().Required(),
                          Flag("--update", "U",
                               "By default the newest if unreleased, else the live one")}},
          .run = Report};
}

}  // namespace noflip::client
