apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crds
  - rbac.yaml
  - user-roles.yaml
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
  - flow-control.yaml
labels:
  - pairs:
      app.kubernetes.io/name: sluice
# Name the image that make push printed here.
images:
  - name: sluice
    newName: localhost/sluice
    newTag: dev
