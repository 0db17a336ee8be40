noflip_library(evaluate PRECOMPILED api PUBLIC noflip_serving)
