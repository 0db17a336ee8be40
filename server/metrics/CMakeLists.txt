find_package(prometheus-cpp CONFIG REQUIRED)
noflip_library(metrics PRECOMPILED api PUBLIC noflip_grpc noflip_service prometheus-cpp::pull)
