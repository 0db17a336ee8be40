noflip_library(auth PRECOMPILED proto PUBLIC noflip_base protobuf::libprotobuf)
