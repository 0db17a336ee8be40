# What deploy/collect-runtime needs.
channels: [conda-forge, nodefaults]
dependencies:
  - patchelf=0.17
