#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/cli/invocation.h"
#include "noflip/v1/model_service.pb.h"

// What the commands write. It appears whole or not at all, and the command's result says where.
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

// Replaces a regular file, and no other kind. "-" is standard output. `what` is such as "20 rows".
absl::Status SaveFile(Invocation& run, const std::string& path, std::string_view content,
                      std::string_view what);

}  // namespace noflip::client
