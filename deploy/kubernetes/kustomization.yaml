apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
# The generated name changes with the file, so applying new settings replaces the pods.
configMapGenerator:
  - name: weighvane
    files: [weighvane.yaml]
images:
  - name: weighvane
    newName: registry.example.com/weighvane
    newTag: "1"
