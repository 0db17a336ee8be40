noflip_library(handlers PRECOMPILED api PUBLIC noflip_auth noflip_service)
