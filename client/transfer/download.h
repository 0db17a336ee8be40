#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/cli/invocation.h"
#include "noflip/v1/model_service.pb.h"

// Writes the files and folders that commands produce. Each appears whole or not at all, and the
// command's result names it.
namespace noflip::client {

using ChunkSink = std::function<absl::Status(const v1::FileChunk&)>;

// Writes what `stream` gives to its sink as the folder DIR, which must be new or empty.
absl::Status SaveFolder(Invocation& run, const std::function<absl::Status(ChunkSink)>& stream);

template <typename Request>
absl::Status SaveFolder(Invocation& run, const Rpc<Request, v1::FileChunk>& rpc,
                        const Request& request) {
  return SaveFolder(
      run, [&](ChunkSink sink) { return run.server().Receive(rpc, request, std::move(sink)); });
}

// Writes `content` to `path`, which may be an existing regular file but no other kind. "-" is
// standard output. `what` names the content in the message, as in "20 rows".
absl::Status SaveFile(Invocation& run, const std::string& path, std::string_view content,
                      std::string_view what);

}  // namespace noflip::client
