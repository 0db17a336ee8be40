# Goes after compose.yml, to serve on an NVIDIA GPU.
services:
  noflip:
    build: {target: cuda}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
