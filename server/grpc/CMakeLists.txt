noflip_library(grpc PRECOMPILED proto PUBLIC noflip_auth noflip_messages
               PRIVATE gRPC::grpc++ gRPC::grpc++_reflection)
