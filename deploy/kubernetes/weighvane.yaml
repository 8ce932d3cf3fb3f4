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
# State kept in memory. The pod's limit also has to hold buffers and garbage.
memory: 768MiB
log:
  format: json
models:
  default:
    kind: series
  ensemble:
    kind: ensemble
