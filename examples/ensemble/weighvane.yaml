models:
  load:
    kind: ensemble
    # How long a round waits for its meter reading.
    window: 48h
metrics:
  keys:
    load: [north]
