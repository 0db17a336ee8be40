# noflip_messages has every message and needs no gRPC.

file(GLOB_RECURSE protos CONFIGURE_DEPENDS noflip/*.proto inference/*.proto grpc/*.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR})

add_library(noflip_messages STATIC)
protobuf_generate(TARGET noflip_messages PROTOS ${protos} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${generated})
target_include_directories(noflip_messages SYSTEM PUBLIC ${generated})
target_link_libraries(noflip_messages PUBLIC protobuf::libprotobuf ${NOFLIP_ABSL})
target_precompile_headers(noflip_messages REUSE_FROM pch_proto)
target_compile_options(noflip_messages PRIVATE $<TARGET_PROPERTY:pch_proto,COMPILE_OPTIONS>)
