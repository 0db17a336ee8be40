pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)
find_package(PostgreSQL 14 REQUIRED)
find_package(CURL 8.1 REQUIRED)
noflip_library(store PRECOMPILED api PUBLIC noflip_data
               PRIVATE PkgConfig::sqlite3 PostgreSQL::PostgreSQL CURL::libcurl)
