#pragma once

#include "absl/status/status.h"
#include "absl/time/clock.h"

namespace noflip::client {

// Repeats `call` for up to a minute while the server refuses it for overload or a rate limit. It is
// for the later batches of a command, whose failure would waste the earlier ones.
template <typename Call>
auto RetryIfOverloaded(const Call& call) {
  const absl::Time end = absl::Now() + absl::Minutes(1);
  while (true) {
    auto reply = call();
    if (!absl::IsResourceExhausted(reply.status()) || absl::Now() > end) return reply;
    absl::SleepFor(absl::Milliseconds(250));
  }
}

}  // namespace noflip::client
