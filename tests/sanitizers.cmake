# The settings of a tree that scripts/sanitize or scripts/fuzz builds, with clang.

if(NOFLIP_SANITIZE STREQUAL "thread")
  set(checks -fsanitize=thread)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)  # Every vector width shares out work alike.
elseif(NOFLIP_SANITIZE STREQUAL "address")
  set(checks -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
else()
  message(FATAL_ERROR "NOFLIP_SANITIZE is thread or address, not ${NOFLIP_SANITIZE}")
endif()
add_compile_options(${checks} -O0 -gline-tables-only -fno-omit-frame-pointer
                    "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/support/plain_abseil.h")
add_link_options(${checks})

# Only the kernels are too slow unoptimised. The folders that ask for -O1 keep it for the fuzzer;
# for threads it would only double the build. SHELL: stops CMake from dropping a second -O0.
cmake_language(DEFER CALL target_compile_options noflip_backend PRIVATE -O1)
if(NOFLIP_SANITIZE STREQUAL "thread")
  cmake_language(DEFER CALL target_compile_options pch_api PRIVATE SHELL:-O0)
endif()

# Makes the programs that link `target` call its wrappers, one for each WRAP line of `source`, in
# place of Abseil's own functions.
function(noflip_wrap_abseil target source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} lines REGEX "^WRAP")
  list(TRANSFORM lines REPLACE "^WRAP\\(\"([^\"]+).*" "LINKER:--wrap=_ZN4absl12lts_${absl_VERSION}\\1")
  target_link_options(${target} INTERFACE ${lines})
endfunction()
