find_package(ZLIB REQUIRED)
noflip_library(train PRECOMPILED base PUBLIC noflip_predict PRIVATE ZLIB::ZLIB)
