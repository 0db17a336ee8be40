noflip_library(release PRECOMPILED api PUBLIC noflip_evaluate)
