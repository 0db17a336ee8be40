find_package(prometheus-cpp CONFIG REQUIRED)
noflip_library(metrics PRECOMPILED api PUBLIC noflip_grpc noflip_http noflip_service prometheus-cpp::core)
