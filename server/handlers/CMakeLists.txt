noflip_library(handlers PRECOMPILED api PUBLIC noflip_auth noflip_jobs noflip_traffic)
