apiVersion: 1
providers:
  - name: noflip
    type: file
    options: {path: /etc/grafana/dashboards}
