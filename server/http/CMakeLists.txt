# cpp-httplib is one header. Its own CMake package would also link zstd, for compressed requests.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
noflip_library(http PRECOMPILED api PUBLIC noflip_auth noflip_messages
               PRIVATE noflip_handlers nlohmann_json::nlohmann_json OpenSSL::SSL)
target_include_directories(noflip_http SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
# That header takes long to compile, and only this file includes it.
set_source_files_properties(http_server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(noflip_embedded STATIC)
target_include_directories(noflip_embedded PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(noflip_http PRIVATE noflip_embedded)

function(noflip_embed function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${ARGN} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function}
                             "-DFILES=${ARGN}" -P ${script})
  target_sources(noflip_embedded PRIVATE ${output})
endfunction()

file(GLOB console CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/*)
noflip_embed(ConsoleFiles ${console})

# Generated code has lost the protos' comments, which the OpenAPI document needs.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/noflip/v1/*.proto)
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/api.pb)
add_custom_command(OUTPUT ${descriptors} DEPENDS ${protos} VERBATIM
                   COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --include_imports
                           --include_source_info --descriptor_set_out=${descriptors} ${protos})
noflip_embed(ApiDescriptors ${descriptors})
