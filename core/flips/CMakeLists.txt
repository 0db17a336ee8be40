find_path(BOOST_MATH_INCLUDE_DIR boost/math/special_functions/beta.hpp REQUIRED)
noflip_library(flips PRECOMPILED api PUBLIC noflip_data)
target_include_directories(noflip_flips SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
