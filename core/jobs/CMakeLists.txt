noflip_library(jobs PRECOMPILED api PUBLIC noflip_release noflip_hub noflip_conflicts)
