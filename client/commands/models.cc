#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/figures.h"
#include "client/view/resources.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

absl::Status ListModels(Invocation& run) {
  ASSIGN_OR_RETURN(const v1::ListModelsResponse all,
                   run.List(kListModels, v1::ListModelsRequest()));
  Table deleted({{"deleted"}, {"when"}, {"can be restored until"}});
  for (const v1::DeletedModel& model : all.deleted()) {
    deleted.Add({model.name(), TimeAndCaller(model.delete_time(), model.caller()),
                 Time(model.expire_time())});
  }
  run.Show(all, DescribeModels(all.models()) + If(!all.deleted().empty(), "\n" + deleted.Render()));
  return absl::OkStatus();
}

absl::Status Show(Invocation& run) {
  ASSIGN_OR_RETURN(const v1::Model model, run.FetchModel());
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
  if (const auto n = given("--keep", "keep")) settings.set_keep(static_cast<int>(*n));
  if (arguments.Has("--blend")) request.mutable_update_mask()->add_paths("blend");
  settings.set_blend(ReadBlend(arguments));
  if (arguments.Has("--fallback-label")) request.mutable_update_mask()->add_paths("fallback_label");
  settings.set_fallback_label(arguments.Text("--fallback-label"));
  if (const auto x = given("--keep-in-scope", "keep_in_scope")) settings.set_keep_in_scope(*x);
  if (!request.has_update_mask()) {
    return UsageError(
        "give --max-nfr, --min-score, --fallback-label, --keep-in-scope, --shadow-share, "
        "--keep-texts, --keep or --blend");
  }
  ASSIGN_OR_RETURN(const v1::Model model, run.Call(kUpdateModel, std::move(request)));
  run.Show(model, DescribeModel(model));
  return absl::OkStatus();
}

absl::Status Delete(Invocation& run) {
  v1::DeleteModelRequest request;
  request.set_name(run.model());
  request.set_etag(run.arguments().Text("--etag"));
  request.set_purge(run.arguments().Has("--purge"));
  ASSIGN_OR_RETURN(const google::protobuf::Empty reply, run.Call(kDeleteModel, request));
  run.Show(reply, request.purge()
                      ? absl::StrCat("Erased model ", run.model(), " for good\n")
                      : absl::StrCat("Deleted model ", run.model(),
                                     ". For seven days, this brings it back: ",
                                     run.Suggest("models restore " + run.model()), "\n"));
  if (!request.purge()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::ListModelsResponse all,
                   run.Call(kListModels, v1::ListModelsRequest()));
  if (std::ranges::count(all.deleted(), run.model(), &v1::DeletedModel::name) > 0) {
    Warn(
        "an earlier, deleted model of that name can still be restored; to erase it too, purge "
        "again");
  }
  return absl::OkStatus();
}

absl::Status Restore(Invocation& run) {
  v1::RestoreModelRequest request;
  request.set_name(run.model());
  ASSIGN_OR_RETURN(const v1::Model model, run.Call(kRestoreModel, request));
  run.Show(model, DescribeModel(model));
  return absl::OkStatus();
}

absl::Status Forget(Invocation& run) {
  v1::ForgetTextsRequest request;
  request.set_model(run.model());
  for (const std::string& text : run.arguments().All("TEXT")) request.add_texts(text);
  if (const auto days = run.arguments().Number("--older-than")) request.set_older_than_days(*days);
  ASSIGN_OR_RETURN(const v1::ForgetTextsResponse reply, run.Call(kForgetTexts, request));
  run.Show(reply, absl::StrCat("Erased ", Counted(reply.feedback_rows(), "row"),
                               " of feedback and ", Counted(reply.kept_texts(), "kept text"), "\n",
                               Fields({{"still in datasets", List(reply.datasets())},
                                       {"still in pins", List(reply.pins())}})));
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
      Flag("--fallback-label", "L",
           "The answer for a text that is none of the labels; '' removes it")
          .FreeText(),
      Flag("--keep-in-scope", "X",
           "Fall back on all but this share of texts like the dev rows; none ends it")
          .Fraction()
          .Choices({"none"}),
      Flag("--shadow-share", "X", "The share of live texts that also run on old and a candidate")
          .Fraction(),
      Flag("--keep-texts", "N", "Keep the latest N request texts; 0 deletes them").Whole(0),
      Flag("--keep", "N", "Keep the weights of the last N updates; lowering it prunes the others")
          .Whole(2, 10'000),
      BlendFlag("The blend of later updates: guarded, plain or fisher")};
  return {
      .name = "models",
      .summary = "The names that clients call, and their settings",
      .subcommands = {
          {.name = "list",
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
          {.name = "forget",
           .summary = "Erase feedback and kept request texts, by text or by age",
           .examples = {"noflip models forget intents 'my card number is 4111'",
                        "noflip models forget intents --older-than 90"},
           .parameters = {{ModelName(),
                           Positional("TEXT", "Each in quotes; case and spaces do not count")
                               .Repeated()
                               .Or("--older-than"),
                           Flag("--older-than", "DAYS", "All that came longer ago; 0 is everything")
                               .Whole(0)}},
           .run = Forget},
          {.name = "delete",
           .summary = "Stop serving a model; it can be restored for seven days",
           .examples = {"noflip models delete intents"},
           .parameters = {{ModelName(),
                           Switch("--purge",
                                  "Erase it now and for good, even if it is deleted already"),
                           etag}},
           .run = Delete},
          {.name = "restore",
           .summary = "Bring back a deleted model, and serve it again",
           .examples = {"noflip models restore intents"},
           .parameters = {{ModelName()}},
           .run = Restore}}};
}

}  // namespace noflip::client
