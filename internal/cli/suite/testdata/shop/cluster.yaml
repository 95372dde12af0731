apiVersion: cli.kyverno.io/v1alpha1
kind: ClusterResource
metadata: {name: cluster}
spec:
  resources:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: hours}, data: {open: always}}
