#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/resources.h"

namespace noflip::client {
namespace {

absl::Status ListModels(Invocation& run) {
  ASSIGN_OR_RETURN(const v1::ListModelsResponse all,
                   run.List(kListModels, v1::ListModelsRequest()));
  run.Show(all, DescribeModels(all.models()));
  return absl::OkStatus();
}

absl::Status Show(Invocation& run) {
  v1::GetModelRequest request;
  request.set_name(run.model());
  ASSIGN_OR_RETURN(const v1::Model model, run.Call(kGetModel, request));
  run.Show(model, DescribeModel(model));
  return absl::OkStatus();
}

absl::Status Set(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::UpdateModelRequest request;
  v1::Model& settings = *request.mutable_model();
  settings.set_name(run.model());
  settings.set_etag(arguments.Text("--etag"));
  const auto given = [&](std::string_view flag, std::string_view field) {
    if (arguments.Has(flag)) request.mutable_update_mask()->add_paths(field);
    return arguments.Number(flag);
  };
  if (const auto x = given("--max-nfr", "max_nfr")) settings.set_max_nfr(*x);
  if (const auto x = given("--min-score", "min_score")) settings.set_min_score(*x);
  if (const auto x = given("--shadow-share", "shadow_share")) settings.set_shadow_share(*x);
  if (const auto n = given("--keep-texts", "keep_texts")) {
    settings.set_keep_texts(static_cast<int>(*n));
  }
  if (!request.has_update_mask()) {
    return UsageError("give --max-nfr, --min-score, --shadow-share or --keep-texts");
  }
  ASSIGN_OR_RETURN(const v1::Model model, run.Call(kUpdateModel, std::move(request)));
  run.Show(model, DescribeModel(model));
  return absl::OkStatus();
}

absl::Status Delete(Invocation& run) {
  v1::DeleteModelRequest request;
  request.set_name(run.model());
  request.set_etag(run.arguments().Text("--etag"));
  ASSIGN_OR_RETURN(const google::protobuf::Empty reply, run.Call(kDeleteModel, request));
  run.Show(reply, absl::StrCat("Deleted model ", run.model(), "\n"));
  return absl::OkStatus();
}

}  // namespace

Command ModelsCommand() {
  const Parameter etag = Flag("--etag", "ETAG", "Only if the model is still as status saw it");
  const Parameters settings = {
      Flag("--max-nfr", "X", "The standing flip budget, as a fraction; none removes it")
          .Fraction()
          .Choices({"none"}),
      Flag("--min-score", "X", "Abstain below this score; 0 never does").Fraction(),
      Flag("--shadow-share", "X", "The share of live texts that also run on old and a candidate")
          .Fraction(),
      Flag("--keep-texts", "N", "Keep the latest N request texts; 0 deletes them").Whole(0)};
  return {.name = "models",
          .summary = "The names that clients call, and their settings",
          .subcommands = {{.name = "list",
                           .summary = "List models",
                           .examples = {"noflip models list"},
                           .run = ListModels},
                          {.name = "show",
                           .summary = "Show one model",
                           .examples = {"noflip models show intents"},
                           .parameters = {{ModelName()}},
                           .run = Show},
                          {.name = "set",
                           .summary = "Change a model's settings",
                           .examples = {"noflip models set intents --max-nfr 0.01 --min-score 0.6"},
                           .parameters = {{ModelName()}, settings, {etag}},
                           .run = Set},
                          {.name = "delete",
                           .summary = "Stop serving a model, and delete everything in it for good",
                           .examples = {"noflip models delete intents"},
                           .parameters = {{ModelName(), etag}},
                           .run = Delete}}};
}

}  // namespace noflip::client
