kafka:
  brokers: [kafka:9094]
  partitions: 6
redis:
  url: redis://redis:6379/0
http:
  listen: 0.0.0.0:8080
  # No tokens, because compose.yaml publishes the port on loopback only.
  insecure: true
  hosts: [weighvane]
models:
  default:
    kind: series
  ensemble:
    kind: ensemble
  button:
    kind: bandit
    arms: [a, b, c]
