foreach(asset report.html report.css chart.js report.js)
  string(MAKE_C_IDENTIFIER ${asset} variable)
  file(READ report/${asset} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${asset})
endforeach()
configure_file(report/report_assets.h.in generated/report_assets.h @ONLY)

noflip_library(client PRECOMPILED proto PUBLIC noflip_base noflip_messages
               PRIVATE noflip_data noflip_hub gRPC::grpc++ CLI11::CLI11 PkgConfig::utf8proc)
target_include_directories(noflip_client PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(noflip main.cc)
target_compile_options(noflip PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(noflip PRIVATE noflip_client)
