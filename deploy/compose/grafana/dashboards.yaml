apiVersion: 1
providers:
  - name: weighvane
    type: file
    options:
      path: /etc/grafana/dashboards
