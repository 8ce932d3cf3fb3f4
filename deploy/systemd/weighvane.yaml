# With no kafka or redis block, the embedded broker and store keep their files in /var/lib/weighvane.
http:
  listen: 127.0.0.1:8080
log:
  format: json
models:
  default:
    kind: series
  ensemble:
    kind: ensemble
