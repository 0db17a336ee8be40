# Helpers that make one target of a folder, and the precompiled headers that those targets share.

# noflip_precompiled(NAME HEADERS <header>... LINK <library>... OPTIONS <flag>...)
function(noflip_precompiled name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINK;OPTIONS")
  set(source ${PROJECT_BINARY_DIR}/pch/${name}.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(pch_${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(pch_${name} PRIVATE ${NOFLIP_ABSL} ${arg_LINK})
  target_compile_options(pch_${name} PRIVATE ${arg_OPTIONS})
  target_precompile_headers(pch_${name} PRIVATE
    <algorithm> <filesystem> <functional> <map> <memory> <optional> <set> <string> <thread> <vector>
    <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> <absl/synchronization/mutex.h> ${arg_HEADERS})
endfunction()

# noflip_library(NAME [PRECOMPILED base|api] [EXCEPT <path pattern>] [PUBLIC <library>...] [PRIVATE <library>...])
# Makes noflip_NAME from the .cc files in and below the current folder, except main.cc.
function(noflip_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRECOMPILED;EXCEPT" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(noflip_${name} STATIC ${sources})
  # Lets a folder compile without waiting for the static libraries that it uses.
  set_target_properties(noflip_${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON UNITY_BUILD ${NOFLIP_UNITY})
  target_include_directories(noflip_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(noflip_${name} PRIVATE ${NOFLIP_WARNINGS})
  target_link_libraries(noflip_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_PRECOMPILED)
    target_precompile_headers(noflip_${name} REUSE_FROM pch_${arg_PRECOMPILED})
    target_compile_options(noflip_${name} PRIVATE $<TARGET_PROPERTY:pch_${arg_PRECOMPILED},COMPILE_OPTIONS>)
  endif()
endfunction()

set(protobuf_headers
    <google/protobuf/generated_message_reflection.h> <google/protobuf/map_field.h>
    <google/protobuf/message.h> <google/protobuf/timestamp.pb.h>)
noflip_precompiled(base)
# The generated code builds faster at -O1, and a call spends next to none of its time there.
noflip_precompiled(proto HEADERS ${protobuf_headers} LINK protobuf::libprotobuf OPTIONS -O1)
# For code that handles the API's messages and does no heavy arithmetic: -O1 halves its build.
noflip_precompiled(api LINK noflip_messages OPTIONS -O1
                   HEADERS <chrono> <condition_variable> <list> <mutex> <ranges> <span> <absl/log/log.h>
                           <noflip/store/v1/stored.pb.h> <noflip/v1/job_service.pb.h>
                           <noflip/v1/model_service.pb.h> <noflip/v1/prediction.pb.h>)
