noflip_library(base PRECOMPILED base PUBLIC ${NOFLIP_ABSL} PRIVATE OpenSSL::Crypto PkgConfig::utf8proc)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS
                            NOFLIP_VERSION="${PROJECT_VERSION}")
