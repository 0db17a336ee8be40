noflip_library(conflicts PRECOMPILED api PUBLIC noflip_evaluate noflip_train)
