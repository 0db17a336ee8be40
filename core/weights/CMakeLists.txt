noflip_library(weights PRECOMPILED base PUBLIC noflip_base noflip_text
               PRIVATE nlohmann_json::nlohmann_json)
# These loop over every weight, and -O2 does not vectorise them.
set_source_files_properties(blend.cc tensor.cc PROPERTIES COMPILE_OPTIONS -O3
                            SKIP_PRECOMPILE_HEADERS ON)
