#pragma once

#include <string>
#include <utility>

#include "client/cli/flags.h"
#include "client/cli/invocation.h"

// Builds the subcommands `list`, `show` and `delete`, which most kinds of resource have.
namespace noflip::client {

struct Resource {
  std::string noun;        // "pin"
  std::string example_id;  // "p3"
  bool in_model = true;    // Whether its ids need the model's name.

  // A subcommand that takes the id of one resource.
  Command ById(const std::string& verb, std::string summary,
               std::function<absl::Status(Invocation&)> run) const {
    Parameters parameters = {Positional("ID", absl::StrCat("Such as ", example_id))};
    if (in_model) parameters.insert(parameters.begin(), ModelName());
    return {.name = verb,
            .summary = std::move(summary),
            .examples = {absl::StrCat("noflip ", noun, "s ", verb, in_model ? " intents " : " ",
                                      example_id)},
            .parameters = {parameters},
            .run = std::move(run)};
  }

  template <typename Request, typename Reply>
  static absl::StatusOr<Reply> CallById(Invocation& run, const Rpc<Request, Reply>& rpc) {
    Request request;
    request.set_id(run.arguments().Text("ID"));
    if constexpr (requires { request.model(); }) request.set_model(run.model());
    return run.Call(rpc, request);
  }

  // `tabulate` must return an empty string for an empty list.
  template <typename Request, typename Reply>
  Command List(const Rpc<Request, Reply>& rpc, std::string (*tabulate)(const Reply&)) const {
    const auto list = [rpc, tabulate, noun = noun](Invocation& run) {
      Request request;
      request.set_model(run.model());
      ASSIGN_OR_RETURN(const Reply all, run.List(rpc, request));
      const std::string table = tabulate(all);
      run.Show(all, table.empty() ? absl::StrCat("No ", noun, "s.\n") : table);
      return absl::OkStatus();
    };
    return {.name = "list",
            .summary = absl::StrCat("List ", noun, "s, newest first"),
            .examples = {absl::StrCat("noflip ", noun, "s list intents")},
            .parameters = {{in_model ? ModelName() : ModelName().Optional()}},
            .run = list};
  }

  template <typename Request, typename Reply>
  Command Show(const Rpc<Request, Reply>& rpc, std::string (*describe)(const Reply&)) const {
    return ById("show", "Show one " + noun, [rpc, describe](Invocation& run) {
      ASSIGN_OR_RETURN(const Reply reply, CallById(run, rpc));
      run.Show(reply, describe(reply));
      return absl::OkStatus();
    });
  }

  template <typename Request, typename Reply>
  Command Delete(const Rpc<Request, Reply>& rpc, std::string summary) const {
    return ById("delete", std::move(summary), [rpc, noun = noun](Invocation& run) {
      ASSIGN_OR_RETURN(const Reply reply, CallById(run, rpc));
      run.Show(reply, absl::StrCat("Deleted ", noun, " ", run.arguments().Text("ID"), "\n"));
      return absl::OkStatus();
    });
  }
};

}  // namespace noflip::client
