# Every group of values that adds to the defaults. platform-fields.yaml has their effect.
image: {pullPolicy: Always}
config:
  exceptionNamespace: "*"
  extraResourceFilters: ["[ConfigMap,*,filtered]", "[*/*,ci-*,*]"]
  extraExemptNamespaces: [default]
  httpAllowedHosts: ["*.example.com", "inventory.ops:8080"]
rbac:
  extraRules: [{apiGroups: [example.com], resources: [widgets], verbs: [create]}]
  cleanupRules: [{apiGroups: [example.com], resources: [widgets], verbs: [delete]}]
serviceAccount: {name: guard, annotations: {example.com/role: reader}}
extraEnv: [{name: NO_PROXY, value: .svc}]
extraEnvFrom: [{secretRef: {name: proxy}}]
caCertificates:
  data: |
    -----BEGIN CERTIFICATE-----
    AAAA
    -----END CERTIFICATE-----
commonLabels: {team: platform, cost-centre: "42", app.kubernetes.io/name: other}
commonAnnotations: {owner: "{{ not a template }}"}
deploymentAnnotations: {reload: "true"}
podLabels: {team: pods}
service: {labels: {tier: control}, annotations: {mesh: "off"}}
webhookConfigurations:
  labels: {team: platform}
  annotations: {argocd.argoproj.io/compare-options: "IgnoreExtraneous,ServerSideDiff=true"}
podSecurityContext: {runAsUser: 1000}
securityContext: {readOnlyRootFilesystem: false}
hostNetwork: true
containerPorts: {https: 19443, metrics: 18000}
dnsConfig: {options: [{name: ndots, value: "2"}]}
podDisruptionBudget: {minAvailable: 50%, unhealthyPodEvictionPolicy: IfHealthyBudget}
certManager: {enabled: true, duration: 720h, renewBefore: 240h}
crds: {annotations: {argocd.argoproj.io/sync-options: Delete=false, helm.sh/resource-policy: delete}}
serviceMonitor:
  enabled: true
  namespace: default
  labels: {release: prometheus}
  interval: 15s
  metricRelabelings: [{action: drop, sourceLabels: [__name__], regex: go_.*}]
prometheusRule:
  enabled: true
  labels: {release: prometheus}
  disabledAlerts: [SluiceAbsent]
  extraRules: [{alert: Ours, expr: vector(1), annotations: {summary: "{{ $value }}"}}]
grafanaDashboard: {enabled: true, namespace: default, annotations: {grafana_folder: Policy}}
