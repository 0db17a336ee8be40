pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-32)
noflip_library(text PRECOMPILED base PUBLIC noflip_base
               PRIVATE PkgConfig::pcre2 PkgConfig::utf8proc nlohmann_json::nlohmann_json)
