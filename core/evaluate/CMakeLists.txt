noflip_library(evaluate PRECOMPILED api PUBLIC noflip_predict noflip_flips)
