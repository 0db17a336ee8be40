noflip_library(traffic PRECOMPILED api PUBLIC noflip_evaluate)
