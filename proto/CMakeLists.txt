# noflip_messages has every message and needs no gRPC. noflip_services has the stubs.

file(GLOB_RECURSE protos CONFIGURE_DEPENDS noflip/*.proto)
file(GLOB service_protos CONFIGURE_DEPENDS noflip/v1/*_service.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR})

add_library(noflip_messages STATIC)
protobuf_generate(TARGET noflip_messages PROTOS ${protos} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${generated})
target_include_directories(noflip_messages SYSTEM PUBLIC ${generated})
target_link_libraries(noflip_messages PUBLIC protobuf::libprotobuf ${NOFLIP_ABSL})
target_precompile_headers(noflip_messages REUSE_FROM pch_proto)

add_library(noflip_services STATIC)
protobuf_generate(TARGET noflip_services PROTOS ${service_protos} LANGUAGE grpc
                  IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PROTOC_OUT_DIR ${generated}
                  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=\$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(noflip_services PUBLIC noflip_messages gRPC::grpc++)
# The stubs instantiate every calling style for every RPC, and only forward to the library.
target_compile_options(noflip_services PRIVATE -O0)
