noflip_library(arch PRECOMPILED base PUBLIC noflip_backend noflip_text nlohmann_json::nlohmann_json)
