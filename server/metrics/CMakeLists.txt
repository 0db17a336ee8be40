find_package(prometheus-cpp CONFIG REQUIRED)
noflip_library(metrics PRECOMPILED api PUBLIC noflip_grpc noflip_jobs prometheus-cpp::pull)
