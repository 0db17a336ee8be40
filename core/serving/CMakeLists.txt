noflip_library(serving PRECOMPILED api PUBLIC noflip_release)
