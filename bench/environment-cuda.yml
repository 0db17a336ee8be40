# The peer that bench/gpu.py times beside noflip.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10.0=cuda129_mkl*
  - numpy=2
  - pip
  - pip:
      - transformers==5.27.1
      - accelerate==1.16.0
      - grpcio==1.81.1
      - grpcio-tools==1.81.1
