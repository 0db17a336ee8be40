noflip_library(checkpoint PRECOMPILED base PUBLIC noflip_tasks PRIVATE nlohmann_json::nlohmann_json)
