#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

// The same command line, for real and only if nothing has changed since the preview.
std::string CommandToApply(const Invocation& run, const std::string& etag) {
  std::string line = "noflip";
  bool has_etag = run.arguments().Has("--etag") || etag.empty();
  for (const std::string& word : run.words()) {
    if (word != "--dry-run") {
      absl::StrAppend(&line, " ", ShellWord(word));
    } else if (!std::exchange(has_etag, true)) {
      absl::StrAppend(&line, " --etag ", ShellWord(etag));
    }
  }
  return line;
}

std::string Effect(const v1::Release& release) {
  const v1::Point& dev = release.dev();
  Table table({{"on dev rows"},
               {"alpha", Table::kRight},
               {"right", Table::kRight},
               {"accuracy (95% CI)"},
               {"fixed", Table::kRight},
               {"broken", Table::kRight},
               {"NFR (95% CI)"}});
  const auto add = [&](const std::string& name, const v1::Point& point) {
    if (point.rows() == 0) return;
    const bool blend = !release.update().empty();
    table.Add({name, If(blend, AlphaCell(point.alpha())), RightCell(point), AccuracyCell(point),
               If(blend, absl::StrCat(point.positive_flips())),
               If(blend, absl::StrCat(point.negative_flips())), If(blend, FlipRateCell(point))});
  };
  add("before", release.previous_dev());
  add("after", dev);
  return absl::StrCat(If(dev.rows() > 0, "\n" + table.Render()),
                      Fields({{"pins broken", List(release.broken_pins())},
                              {"pins fixed", List(release.fixed_pins())},
                              {"labels silenced", List(release.silenced_labels())}}));
}

std::string Describe(const Invocation& run, const v1::Release& release) {
  const std::string serves =
      absl::StrCat(Blend(release.update(), release.checkpoint(), release.alpha()),
                   If(!release.restores().empty(), ", as in " + release.restores()));
  if (run.arguments().Has("--dry-run")) {
    return absl::StrCat(
        "Dry run: ", release.model(), " would serve ", serves, "\n", Effect(release),
        "\nNothing has changed. To apply it: ", CommandToApply(run, release.etag()), "\n");
  }
  const std::string undo =
      run.Suggest(absl::StrCat("rollback ", release.model(), " --to ", release.previous()));
  return absl::StrCat(release.id(), " is live: ", release.model(), " serves ", serves, "\n",
                      Effect(release),
                      If(!release.previous().empty(), absl::StrCat("\nTo go back: ", undo, "\n")));
}

template <typename Request>
absl::Status Change(Invocation& run, const Rpc<Request, v1::Release>& rpc, Request request) {
  const Arguments& arguments = run.arguments();
  request.set_model(run.model());
  request.set_reason(arguments.Text("--reason"));
  request.set_validate_only(arguments.Has("--dry-run"));
  request.set_etag(arguments.Text("--etag"));
  // Of two changes at once, the second is refused. A retry must stay the same request, though.
  if (request.etag().empty() && !request.validate_only() && !arguments.Has("--request-id")) {
    v1::GetModelRequest lookup;
    lookup.set_name(run.model());
    ASSIGN_OR_RETURN(const v1::Model model, run.Call(kGetModel, lookup));
    request.set_etag(model.etag());
  }
  ASSIGN_OR_RETURN(const v1::Release release, run.Call(rpc, std::move(request)));
  run.Show(release, Describe(run, release));
  return absl::OkStatus();
}

Parameters ChangeFlags() {
  return {ReasonFlag(), Switch("--dry-run", "Show the effect, and change nothing"),
          Flag("--etag", "ETAG", "Only if the model is still as a dry run or status saw it")};
}

absl::Status Release(Invocation& run) {
  v1::CreateReleaseRequest request;
  ReadWhich(run.arguments(), request);
  *request.mutable_gate() = ReadGate(run.arguments());
  for (const std::string& check : run.arguments().All("--allow")) {
    request.add_allow(check == "stale"  ? v1::CreateReleaseRequest::ALLOW_STALE
                      : check == "pins" ? v1::CreateReleaseRequest::ALLOW_PINS
                                        : v1::CreateReleaseRequest::ALLOW_BARRIER);
  }
  for (const std::string& label : run.arguments().All("--confirm"))
    request.add_confirmed_changes(label);
  return Change(run, kCreateRelease, std::move(request));
}

absl::Status Retune(Invocation& run) {
  v1::RetuneRequest request;
  if (const auto alpha = run.arguments().Number("--alpha")) request.set_alpha(*alpha);
  request.set_fix_pins(run.arguments().Has("--fix-pins"));
  return Change(run, kRetune, std::move(request));
}

absl::Status Rollback(Invocation& run) {
  v1::RollbackRequest request;
  request.set_release(run.arguments().Text("--to"));
  return Change(run, kRollback, std::move(request));
}

}  // namespace

Command ReleaseCommand() {
  return {.name = "release",
          .summary = "Make the newest update live, at its proposed alpha",
          .examples = {"noflip release intents --reason 'new billing rows'",
                       "noflip release intents --update u2 --alpha 0.5 --max-nfr 0.01 --dry-run"},
          .parameters = {{ModelName()},
                         WhichFlags(),
                         GateFlags(),
                         {Flag("--allow", "CHECKS", "Checks to waive: any of stale,pins,barrier")
                              .CommaList()
                              .Choices({"stale", "pins", "barrier"}),
                          Flag("--confirm", "LABEL",
                               "Confirm the change of meaning that the update found for this label")
                              .Repeated()},
                         ChangeFlags()},
          .run = Release};
}

Command RetuneCommand() {
  return {.name = "retune",
          .summary = "Move the live alpha",
          .examples = {"noflip retune intents --alpha 0.6 --dry-run",
                       "noflip retune intents --fix-pins --reason 'ticket 4711'"},
          .parameters = {{ModelName(),
                          Flag("--alpha", "A", "The share of old, from 0 (all new) to 1 (all old)")
                              .Fraction()
                              .Or("--fix-pins"),
                          Switch("--fix-pins", "Go to the nearest alpha that holds every pin")},
                         ChangeFlags()},
          .run = Retune};
}

Command RollbackCommand() {
  return {.name = "rollback",
          .summary = "Serve an earlier release again; a second rollback goes further back",
          .examples = {"noflip rollback intents", "noflip rollback intents --to r2 --dry-run"},
          .parameters = {{ModelName(), Flag("--to", "R", "The release; by default one step back")},
                         ChangeFlags()},
          .run = Rollback};
}

}  // namespace noflip::client
