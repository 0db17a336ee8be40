// Read before every file of a sanitized build. Under a sanitizer, Abseil's and Protobuf's headers
// add fields to their classes and poison memory, which their libraries, built without, know nothing
// of.
#pragma once

#include <absl/base/config.h>

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
