# tests/FOLDER/*_test.cc becomes build/tests/FOLDER_test, linked with that folder's library.
# A FOLDER/NAME_probe.cc becomes build/tests/NAME_probe, which a Python test compares with a reference.

find_package(GTest CONFIG REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(test_libraries GTest::gmock GTest::gtest protobuf::libprotobuf)
noflip_precompiled(test LINK ${test_libraries} OPTIONS -O0
                   HEADERS ${protobuf_headers} <gmock/gmock.h>)

function(noflip_test_program name folder)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE ${NOFLIP_WARNINGS} -O0)
  target_compile_definitions(${name} PRIVATE NOFLIP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE noflip_${folder} nlohmann_json::nlohmann_json)
  if(NOFLIP_SANITIZE STREQUAL "thread")
    target_link_libraries(${name} PRIVATE tsan_abseil)
  endif()
  add_dependencies(tests ${name})
endfunction()

function(noflip_test name folder)
  noflip_test_program(${name}_test ${folder} ${ARGN})
  target_link_libraries(${name}_test PRIVATE ${test_libraries} GTest::gmock_main)
  target_precompile_headers(${name}_test REUSE_FROM pch_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

add_custom_target(tests)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder ${entries})
  if(NOT TARGET noflip_${folder})
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(sources)
    noflip_test(${folder} ${folder} ${sources})
  endif()
  file(GLOB probes CONFIGURE_DEPENDS ${folder}/*_probe.cc)
  foreach(probe ${probes})
    get_filename_component(name ${probe} NAME_WE)
    noflip_test_program(${name} ${folder} ${probe})
  endforeach()
endforeach()

find_package(ZLIB REQUIRED)
target_link_libraries(data_test PRIVATE ZLIB::ZLIB)
target_link_libraries(resolve_probe PRIVATE noflip_arch)
# These make their models through jobs.
foreach(folder evaluate release serving)
  target_link_libraries(${folder}_test PRIVATE noflip_service absl::log_globals)
endforeach()

# The server's access checks and gRPC layer, with stub handlers in place of core.
file(GLOB sources CONFIGURE_DEPENDS server/*_test.cc)
noflip_test(server grpc ${sources})
target_link_libraries(server_test PRIVATE gRPC::grpc++)
set_target_properties(server_test PROPERTIES UNITY_BUILD ${NOFLIP_UNITY}
                                             LINK_LIBRARY_OVERRIDE_noflip_messages WHOLE_ARCHIVE)

# e2e/test_disk_faults.py preloads this into the server.
add_library(small_disk MODULE EXCLUDE_FROM_ALL support/small_disk.cc)
target_compile_options(small_disk PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(small_disk PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(tests small_disk)

# Every tree has this target, so that the lint can check its source.
add_library(tsan_abseil OBJECT EXCLUDE_FROM_ALL support/tsan_abseil.cc)
target_link_libraries(tsan_abseil PRIVATE absl::config)
if(NOFLIP_SANITIZE STREQUAL "thread")
  noflip_wrap_abseil(tsan_abseil support/tsan_abseil.cc)
endif()

# These three span the folders of core.
set(rest_of_core noflip_service noflip_data ZLIB::ZLIB absl::log_globals)
foreach(folder fuzz properties stress)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  noflip_test(${folder} jobs ${sources})
  target_link_libraries(${folder}_test PRIVATE ${rest_of_core})
endforeach()
target_link_libraries(fuzz_test PRIVATE noflip_auth)

if(NOFLIP_SANITIZE STREQUAL "address")
  file(GLOB sources CONFIGURE_DEPENDS fuzz/*_targets.cc)
  noflip_test_program(fuzzer jobs fuzz/entry.cc ${sources})
  target_link_libraries(fuzzer PRIVATE ${rest_of_core} noflip_auth)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

  # The readers of files of rows alone. They need no protobuf, so CI can afford to build them.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ../core/data/*.cc)
  list(FILTER sources EXCLUDE REGEX "/row_export\\.cc$")
  add_executable(row_fuzzer EXCLUDE_FROM_ALL ${sources} ../core/base/printable.cc
                 ../core/base/wording.cc ../core/base/error_info.cc ../core/base/text_pair.cc
                 fuzz/entry.cc fuzz/row_targets.cc)
  set_target_properties(row_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  target_include_directories(row_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(row_fuzzer PRIVATE NOFLIP_ROW_TARGETS_ONLY)
  target_link_libraries(row_fuzzer PRIVATE noflip_file_libraries ${NOFLIP_ABSL} absl::log_globals)
  target_link_options(row_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
