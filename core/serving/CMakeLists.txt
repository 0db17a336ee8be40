noflip_library(serving PRECOMPILED api PUBLIC noflip_store noflip_flips noflip_model)
