noflip_library(evaluate PRECOMPILED api PUBLIC noflip_serving PRIVATE PkgConfig::utf8proc)
