noflip_library(tensor PRECOMPILED base PUBLIC noflip_base PRIVATE nlohmann_json::nlohmann_json)
# This file loops over every weight, and -O2 does not vectorise those loops.
set_source_files_properties(tensor.cc PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
