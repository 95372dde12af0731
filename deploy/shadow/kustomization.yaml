# Sluice in shadow mode, beside a running Kyverno. It holds no CRD, and shares no
# name with deploy/, so applying and deleting it touch neither.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server.yaml
  - rbac.yaml
  - webhooks.yaml
labels:
  - pairs:
      app.kubernetes.io/name: sluice-shadow
# Name the image that make push printed here.
images:
  - name: sluice
    newName: localhost/sluice
    newTag: dev
