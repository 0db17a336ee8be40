noflip_library(research PRECOMPILED api PUBLIC noflip_evaluate)
# This file loops over every weight.
set_source_files_properties(plane_weights.cc PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
