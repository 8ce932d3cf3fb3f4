kafka:
  brokers: [kafka:9092]
  # The most pods that can share the work. Changing it later means moving the state.
  partitions: 12
redis:
  url: redis://redis:6379/0
  password: ${REDIS_PASSWORD}
http:
  listen: 0.0.0.0:8080
  tokens:
    read: ${READ_TOKEN}
    decide: ${DECIDE_TOKEN}
    write: ${WRITE_TOKEN}
    control: ${CONTROL_TOKEN}
# For the whole process. Keep it a little under the pod's limit.
memory: 1750MiB
log:
  format: json
models:
  default:
    kind: series
  ensemble:
    kind: ensemble
