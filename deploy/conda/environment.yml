# The tool that scripts/package runs.
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build=0.63
  - patchelf
