# Language, optimisation and output settings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Most of a file's compile time goes to headers and templates that its neighbours use too. Larger
# batches save little more, and make the rebuild after one edit slower.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# A multiply and an add fuse only where the code says so: answers must not depend on inlining.
add_compile_options(-pthread -ffp-contract=off)
add_link_options(-pthread LINKER:--as-needed)

set(NOFLIP_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
if(NOFLIP_WERROR)
  list(APPEND NOFLIP_WARNINGS -Werror)
endif()
