noflip_library(predict PRECOMPILED api PUBLIC noflip_checkpoint noflip_store)
