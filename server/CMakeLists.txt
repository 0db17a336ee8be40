find_package(prometheus-cpp CONFIG REQUIRED)
noflip_library(server PRECOMPILED grpc PUBLIC noflip_jobs noflip_traffic noflip_services
               PRIVATE prometheus-cpp::pull gRPC::grpc++_reflection CLI11::CLI11)

add_executable(noflip-server main.cc)
target_compile_options(noflip-server PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(noflip-server PRIVATE noflip_server absl::log_initialize absl::log_globals)
