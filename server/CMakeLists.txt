# auth/ and grpc/ use nothing of core but base/, so their tests build quickly under a sanitizer.
add_subdirectory(auth)
add_subdirectory(grpc)
add_subdirectory(handlers)
add_subdirectory(http)
add_subdirectory(metrics)

find_package(CURL REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(noflip-server ${sources})
set_target_properties(noflip-server PROPERTIES UNITY_BUILD ${NOFLIP_UNITY})
target_precompile_headers(noflip-server REUSE_FROM pch_api)
target_compile_options(noflip-server PRIVATE ${NOFLIP_WARNINGS} $<TARGET_PROPERTY:pch_api,COMPILE_OPTIONS>)
target_link_libraries(noflip-server PRIVATE noflip_grpc noflip_handlers noflip_http noflip_metrics
                                            CLI11::CLI11 CURL::libcurl absl::log_initialize absl::log_globals)
# Services are found by name, so no symbol leads the linker to a proto that has no messages.
set_property(TARGET noflip-server PROPERTY LINK_LIBRARY_OVERRIDE_noflip_messages WHOLE_ARCHIVE)
