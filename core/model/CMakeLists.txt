noflip_library(model PRECOMPILED base PUBLIC noflip_kernels PRIVATE noflip_data)
