apiVersion: v1
kind: Service
metadata:
  name: weighvane
  labels:
    app.kubernetes.io/name: weighvane
spec:
  selector:
    app.kubernetes.io/name: weighvane
  ports:
    - {name: http, port: 8080, targetPort: http}
