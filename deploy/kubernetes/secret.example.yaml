# The values for ${NAME} in weighvane.yaml. Fill in a copy outside version control, or have your
# secret manager make the same Secret. It is not in kustomization.yaml, and weighvane refuses to
# start with an empty token.
apiVersion: v1
kind: Secret
metadata:
  name: weighvane
stringData:
  REDIS_PASSWORD: ""
  READ_TOKEN: ""
  DECIDE_TOKEN: ""
  WRITE_TOKEN: ""
  CONTROL_TOKEN: ""
