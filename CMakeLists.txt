cmake_minimum_required(VERSION 3.25)
project(noflip VERSION 0.1.0 LANGUAGES CXX)

option(NOFLIP_WERROR "Treat compiler warnings as errors" OFF)
option(NOFLIP_TESTS "Build the tests" ON)
set(NOFLIP_SANITIZE "" CACHE STRING "thread or address, for scripts/sanitize and scripts/fuzz")

include(cmake/settings.cmake)
if(NOFLIP_SANITIZE)
  include(tests/sanitizers.cmake)
endif()
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
# Each folder of core uses only those before it.
foreach(folder base data flips text store hub weights kernels model train serving evaluate conflicts
               release traffic jobs)
  add_subdirectory(core/${folder})
endforeach()
add_subdirectory(server)
add_subdirectory(client)
if(NOFLIP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
