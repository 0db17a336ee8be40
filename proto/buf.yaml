version: v2
lint:
  use: [STANDARD]
  # Methods return the resource itself, as Google's API guidelines ask.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
  # gRPC fixes these names.
  ignore: [grpc]
  # The Open Inference Protocol fixes these names.
  ignore_only:
    PACKAGE_VERSION_SUFFIX: [inference]
breaking:
  use: [FILE]
