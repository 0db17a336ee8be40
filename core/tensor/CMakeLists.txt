noflip_library(tensor PRECOMPILED base PUBLIC noflip_base PRIVATE nlohmann_json::nlohmann_json)
# These files have long loops, which -O2 does not vectorise.
set_source_files_properties(tensor.cc directions.cc PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
