find_package(ZLIB REQUIRED)
noflip_library(train PRECOMPILED base PUBLIC noflip_model PRIVATE ZLIB::ZLIB)
