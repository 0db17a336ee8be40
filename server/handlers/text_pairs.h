#pragma once

#include "server/handlers/rpc_context.h"

namespace noflip {

// Wraps each handler, so that core/ sees a pair of texts as one string. In any message that has
// both fields, `text_pair` is joined to `text` on the way in, and split from it on the way out.
Service WithJoinedPairs(Service service);

}  // namespace noflip
