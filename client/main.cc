#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "client/cli/advice.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "core/base/reasons.h"

namespace noflip::client {
namespace {

absl::Status Run(const std::vector<std::string>& words) {
  const Command program = Program();
  ASSIGN_OR_RETURN(const CommandLine line, ParseCommandLine(program, words));
  if (line.command == nullptr) {
    Emit(line.answer);
  } else {
    Invocation run(words, line.arguments);
    RETURN_IF_ERROR(line.command->run(run));
  }
  if (std::ferror(stdout) != 0) return absl::DataLossError("cannot write to standard output");
  return absl::OkStatus();
}

int ExitCode(const absl::Status& status) {
  if (status.ok()) return 0;
  if (IsUsageError(status)) return 2;
  return IsRefusal(status) ? 3 : 1;
}

}  // namespace
}  // namespace noflip::client

int main(int argc, char** argv) {
  namespace client = noflip::client;
  const absl::Status status = noflip::CatchExceptions([&] {
    client::WatchForInterrupts();
    return client::Run({argv + 1, argv + argc});
  });
  if (!status.ok()) client::Note("noflip: " + client::DescribeError(status));
  // All output is flushed, and gRPC's threads may still use what a normal exit destroys.
  std::_Exit(client::ExitCode(status));
}
