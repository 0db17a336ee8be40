#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/console.h"
#include "client/rpc/connection.h"
#include "core/base/status.h"
#include "noflip/v1/model.pb.h"

namespace noflip::client {

Parameters GlobalFlags();

template <typename Request>
concept Repeatable = requires(Request request) { request.request_id(); };

// One run of a command. It owns the parsed arguments and the connection to the server, and prints
// the results. Only the main thread uses it.
class Invocation {
 public:
  Invocation(std::vector<std::string> words, Arguments arguments);

  const std::vector<std::string>& words() const { return words_; }
  const Arguments& arguments() const { return arguments_; }
  std::string model() const { return arguments_.Text("MODEL"); }
  Connection& server() { return server_; }

  template <typename Request, typename Reply>
    requires(!Repeatable<Request>)
  absl::StatusOr<Reply> Call(const Rpc<Request, Reply>& rpc, const Request& request) {
    return server_.Call(rpc, request);
  }

  // A request whose `request_id` is empty gets the value of --request-id.
  template <Repeatable Request, typename Reply>
  absl::StatusOr<Reply> Call(const Rpc<Request, Reply>& rpc, Request request) {
    if (request.request_id().empty()) request.set_request_id(arguments_.Text("--request-id"));
    return server_.Call(rpc, request);
  }

  // Fetches every page of a list, and merges them into one reply.
  template <typename Request, typename Reply>
  absl::StatusOr<Reply> List(const Rpc<Request, Reply>& rpc, Request request) {
    Reply all;
    request.set_page_size(1000);
    do {
      ASSIGN_OR_RETURN(Reply page, server_.Call(rpc, request));
      request.set_page_token(page.next_page_token());
      page.clear_next_page_token();
      all.MergeFrom(page);
    } while (!request.page_token().empty());
    return all;
  }

  // The model that the command names.
  absl::StatusOr<v1::Model> FetchModel();

  // Adds a JSON object to the list "files_read", which is part of the result under --json.
  void AddFileRead(std::string summary) { files_read_.push_back(std::move(summary)); }

  // Prints `result` under --json and else `description`, then the result's warnings.
  template <typename Result>
  void Show(const Result& result, std::string_view description) const {
    arguments_.Has("--json") ? Emit(WithFilesRead(ToJson(result))) : Print(description);
    if constexpr (requires { result.warnings(); }) {
      for (const std::string& warning : result.warnings()) Warn(warning);
    }
  }

  // Returns "noflip " and `rest` for a person to paste, with the flags that reach the same server.
  std::string Suggest(std::string_view rest) const;

 private:
  std::string WithFilesRead(std::string json) const;

  std::vector<std::string> words_;
  Arguments arguments_;
  Connection server_;
  std::vector<std::string> files_read_;
};

}  // namespace noflip::client
