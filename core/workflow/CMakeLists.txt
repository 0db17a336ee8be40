noflip_library(workflow PRECOMPILED api PUBLIC noflip_predict noflip_hub)
