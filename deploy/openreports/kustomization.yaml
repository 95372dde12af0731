# The CRDs that --report-api=openreports.io needs. They are apart from deploy/crds
# because another tool may own them. Apply them only if the cluster lacks them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - openreports.io_clusterreports.yaml
  - openreports.io_reports.yaml
