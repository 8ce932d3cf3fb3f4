global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # WeighvaneInstanceDown looks for this name.
  - job_name: weighvane
    static_configs:
      - targets: ["weighvane:8080"]
