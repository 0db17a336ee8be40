# noflip with Prometheus and Grafana, reachable from this machine only. See docs/deploying.md.
name: noflip

services:
  noflip:
    build: {context: .., target: cpu}
    environment:
      # It listens on the project's own network, where only the two services below are.
      NOFLIP_INSECURE: "1"
      HF_TOKEN: # Passed on if it is set.
    ports: ["127.0.0.1:8470:8470", "127.0.0.1:8471:8471", "127.0.0.1:8472:8472"]
    volumes: ["noflip-data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus-data:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/noflip.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/noflip.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/noflip.yml:ro
      - ./grafana/noflip.json:/etc/grafana/dashboards/noflip.json:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  noflip-data:
  prometheus-data:
