# Needs the Prometheus Operator's CRDs, so deploy/kustomization.yaml leaves it out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sluice
resources:
  - podmonitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: sluice-dashboard
    files: [sluice.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      # Grafana's sidecar loads ConfigMaps with this label.
      labels: {grafana_dashboard: "1"}
# Add the labels that your Prometheus selects PodMonitors and rules by.
labels:
  - pairs:
      app.kubernetes.io/name: sluice
