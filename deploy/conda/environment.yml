# The tools that scripts/package runs.
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build=0.63
  - patchelf
  - python=3.12
  - python-build=1
