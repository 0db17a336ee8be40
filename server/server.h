#pragma once

#include <functional>

#include "absl/status/status.h"
#include "server/options.h"

namespace noflip {

// Opens the store, warms what is live, and answers calls until `await_stop` returns. Then it lets
// running calls end, and has training save its state.
absl::Status Serve(const ServerOptions& options, const std::function<void()>& await_stop);

}  // namespace noflip
