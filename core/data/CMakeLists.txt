find_package(ZLIB REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
find_path(BOOST_HEADERS boost/property_tree/detail/rapidxml.hpp REQUIRED)
add_library(noflip_file_libraries INTERFACE)
target_include_directories(noflip_file_libraries SYSTEM INTERFACE ${BOOST_HEADERS})
target_link_libraries(noflip_file_libraries INTERFACE ZLIB::ZLIB PkgConfig::utf8proc
                      nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp PkgConfig::minizip)
# Where GNU libiconv is installed, its header hides the C library's, which FindIconv misses.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(noflip_file_libraries INTERFACE ${ICONV_LIBRARY})
endif()

noflip_library(data PRECOMPILED base PUBLIC noflip_base noflip_messages PRIVATE noflip_file_libraries)
# The server uses only these. Compiled apart, they bring no reader of files into it.
set_source_files_properties(answer.cc characters.cc entity_format.cc label_set_format.cc
                            label_spelling.cc parts_format.cc tree.cc tree_format.cc words.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
