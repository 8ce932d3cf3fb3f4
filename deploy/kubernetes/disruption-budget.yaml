apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weighvane
spec:
  maxUnavailable: 1
  # While Kafka is down no pod is ready, and that should not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: weighvane
