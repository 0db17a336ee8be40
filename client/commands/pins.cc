#include <algorithm>

#include "client/cli/resource.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"
#include "core/base/text_pair.h"
#include "core/data/answer.h"

namespace noflip::client {
namespace {

using Pins = google::protobuf::RepeatedPtrField<v1::Pin>;

bool IsBroken(const v1::Pin& pin) { return !pin.held() && !pin.override() && !pin.stale(); }

std::string State(const v1::Pin& pin) {
  return pin.held() ? "held" : pin.override() ? "overridden" : pin.stale() ? "stale" : "BROKEN";
}

std::string Tabulate(const Pins& pins) {
  Table table({{"pin"}, {"state"}, {"label"}, {"weights answer"}, {"text"}, {"why"}});
  for (const v1::Pin& pin : pins) {
    table.Add({pin.id(), State(pin), ShowAnswer(pin.text(), pin.label()),
               If(!pin.held(), ShowAnswer(pin.text(), pin.answer())), Quoted(JoinedText(pin)),
               pin.reason()});
  }
  return table.Render();
}

std::string TabulatePage(const v1::ListPinsResponse& all) { return Tabulate(all.pins()); }

std::string Describe(const v1::Pin& pin) {
  return absl::StrCat(
      "Pin ", pin.id(), " of ", pin.model(), ": ", State(pin), "\n",
      Fields({{"text", pin.text()},
              {"second text", pin.text_pair()},
              {"label", ShowAnswer(pin.text(), pin.label())},
              {"pinned as", ShowAnswer(pin.text(), pin.given_label())},
              {"weights answer",
               If(!pin.answer().empty(), absl::StrCat(ShowAnswer(pin.text(), pin.answer()), " (",
                                                      Score(pin.score()), ") in ", pin.release()))},
              {"why", pin.reason()},
              {"made", TimeAndCaller(pin.create_time(), pin.caller())}}));
}

absl::Status AddPins(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::CreatePinsRequest request;
  request.set_model(run.model());
  request.set_override(arguments.Has("--override"));
  request.set_reason(arguments.Text("--reason"));
  ASSIGN_OR_RETURN(*request.mutable_rows(), SendTextOrFile(run));
  ASSIGN_OR_RETURN(const v1::CreatePinsResponse reply, run.Call(kCreatePins, std::move(request)));
  const std::string next = run.Suggest("retune " + run.model() + " --fix-pins --dry-run");
  run.Show(reply, Tabulate(reply.pins()) +
                      If(std::ranges::any_of(reply.pins(), IsBroken), "\nNext: " + next + "\n"));
  return absl::OkStatus();
}

Command AddPinsCommand() {
  return {.name = "add",
          .summary = "Keep a text's right answer as a standing test",
          .examples = {"noflip pins add intents 'cancel my order' --label cancel_order",
                       "noflip pins add intents --file complaints.csv --reason 'week 12'"},
          .parameters = {{ModelName()},
                         TextOrFile(),
                         {Switch("--override",
                                 "Force the answer for that text whenever the model gets it wrong"),
                          ReasonFlag()},
                         ColumnFlags()},
          .run = AddPins};
}

}  // namespace

Command PinsCommand() {
  const Resource pin{"pin", "p3"};
  return {.name = "pins",
          .summary = "Texts with the answers that they must get",
          .subcommands = {AddPinsCommand(), pin.List(kListPins, TabulatePage),
                          pin.Show(kGetPin, Describe),
                          pin.Delete(kDeletePin, "Delete a pin, and its override or fix")}};
}

}  // namespace noflip::client
