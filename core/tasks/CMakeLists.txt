noflip_library(tasks PRECOMPILED base PUBLIC noflip_arch noflip_data)
