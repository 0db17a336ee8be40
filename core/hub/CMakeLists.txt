find_package(CURL 7.87 REQUIRED)
noflip_library(hub PRECOMPILED base PUBLIC noflip_base
               PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
