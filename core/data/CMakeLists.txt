find_package(ZLIB REQUIRED)
noflip_library(data PRECOMPILED base PUBLIC noflip_base noflip_messages
               PRIVATE ZLIB::ZLIB PkgConfig::utf8proc nlohmann_json::nlohmann_json)
# Where GNU libiconv is installed, its header hides the C library's, which FindIconv misses.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(noflip_data PRIVATE ${ICONV_LIBRARY})
endif()
