#include "core/base/version.h"

namespace noflip {

std::string_view Version() { return NOFLIP_VERSION; }

}  // namespace noflip
