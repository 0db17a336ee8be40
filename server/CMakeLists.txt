find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CURL REQUIRED)
noflip_library(server PRECOMPILED api PUBLIC noflip_jobs noflip_traffic
               PRIVATE prometheus-cpp::pull gRPC::grpc++ gRPC::grpc++_reflection CLI11::CLI11
                       CURL::libcurl)

add_executable(noflip-server main.cc)
target_compile_options(noflip-server PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(noflip-server PRIVATE noflip_server absl::log_initialize absl::log_globals)
# Services are found by name, so no symbol leads the linker to a proto that has no messages.
set_property(TARGET noflip-server PROPERTY LINK_LIBRARY_OVERRIDE_noflip_messages WHOLE_ARCHIVE)
