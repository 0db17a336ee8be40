# The servers, clients and shells that the tests start and drive, all on loopback.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18
  - seaweedfs=4.18
  - kubernetes-helm=4.2
  - kubernetes-server=1.34
  - kubernetes-client=1.34
  - etcd=3.4
  - grpcurl=1.9
  - zsh=5.9
  - fish=4
