# The references and clients that tests and benchmarks compare noflip with. Nothing here is needed at run time.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - numpy=2
  - pip
  - pip:
      - transformers==5.27.1
      - grpcio==1.81.1
      - grpcio-tools==1.81.1
      - grpcio-health-checking==1.81.1
      - grpcio-reflection==1.81.1
      - tritonclient[grpc]==2.75.0
      - pytest==9.*
      - pytest-xdist==3.*
      - pyyaml==6.*
      - openpyxl==3.*
