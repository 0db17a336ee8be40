include(report/assets.cmake)
foreach(shell bash zsh fish)
  file(READ completion/noflip.${shell} ${shell})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completion/noflip.${shell})
endforeach()
configure_file(completion/completion_scripts.h.in generated/completion_scripts.h @ONLY)

# The client waits on the server and not on itself, so it is built for a quick compile.
noflip_precompiled(client LINK noflip_messages OPTIONS -O0
                   HEADERS <noflip/v1/job_service.pb.h> <noflip/v1/model_service.pb.h>)
noflip_library(client PRECOMPILED client PUBLIC noflip_base noflip_messages
               PRIVATE noflip_data noflip_hub gRPC::grpc++ CLI11::CLI11 PkgConfig::utf8proc)
target_include_directories(noflip_client PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_options(noflip_client PRIVATE -O0)

add_executable(noflip main.cc)
target_compile_options(noflip PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(noflip PRIVATE noflip_client)
