noflip_library(service PRECOMPILED api PUBLIC noflip_jobs)
