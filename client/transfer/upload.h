#pragma once

#include <string>

#include "client/rpc/connection.h"
#include "noflip/v1/job_requests.pb.h"

namespace noflip::client {

// Uploads the config, tokenizer and weights of a local folder. Any other name is taken as a model
// on the hub.
absl::StatusOr<v1::ModelSource> SendModel(Connection& server, const std::string& folder_or_repo);

// Uploads update.json and the files that it lists, and returns the upload's id.
absl::StatusOr<std::string> SendUpdateFolder(Connection& server, const std::string& folder);

// Whether a path from a server or a manifest stays inside its folder.
bool StaysInside(const std::string& path);

}  // namespace noflip::client
