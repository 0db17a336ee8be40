pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)
noflip_library(store PRECOMPILED api PUBLIC noflip_data PRIVATE PkgConfig::sqlite3)
