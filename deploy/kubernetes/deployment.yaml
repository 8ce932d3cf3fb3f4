apiVersion: apps/v1
kind: Deployment
metadata:
  name: weighvane
  labels:
    app.kubernetes.io/name: weighvane
spec:
  replicas: 2
  # One at a time, so that a pod which refuses its settings halts the rollout.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: weighvane
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weighvane
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, the requests under way, a last checkpoint and leaving the group.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weighvane
      containers:
        - name: weighvane
          image: weighvane
          envFrom:
            - secretRef: {name: weighvane}
          ports:
            - {name: http, containerPort: 8080}
          # Answers from the start, and through an outage of Kafka or Redis, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Unlike /readyz, this passes through a rebalance, and while one of the pod's partitions is stopped.
          readinessProbe:
            httpGet: {path: /servingz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 4
          lifecycle:
            # Requests keep coming until the Service has dropped this pod.
            preStop:
              sleep: {seconds: 5}
          # No CPU limit: throttling would show as latency.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/weighvane, readOnly: true}
            # For the repair commands. The service writes nothing.
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: weighvane}
        - name: scratch
          emptyDir: {}
