#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace noflip {

// Returns the port of "HOST:PORT", from 0 to 65535, or nothing if `address` has another form.
std::optional<int> PortOf(std::string_view address);

// Returns the host of "HOST:PORT" or of "HOST", without the brackets of an IPv6 address.
std::string HostOf(std::string_view address);

// Whether the host of "HOST:PORT" is localhost, [::1] or in 127.0.0.0/8. It resolves no name.
bool IsLoopback(std::string_view address);

}  // namespace noflip
