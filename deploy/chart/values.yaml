# With these defaults the chart installs what deploy/kustomization.yaml does.

image:
  # A packaged chart names its release's image here.
  repository: localhost/sluice
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

# Writes that a policy covers fail while no replica answers.
replicas: 2

# No CPU limit: throttling would delay every write that is reviewed.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

config:
  # The namespace whose PolicyExceptions are honoured: "*" for all, "" for none.
  exceptionNamespace: ""
  # Objects that are exempt from every policy, besides the default filters. Each
  # is a quoted "[kind,namespace,name]", such as "[*/*,ci-*,*]".
  extraResourceFilters: []
  # Namespaces whose requests are never sent to Sluice, besides kube-system and
  # its own.
  extraExemptNamespaces: []
  # Services that policies may call, each as host, host:port or *.domain.
  httpAllowedHosts: []
  # The API group of reports. Empty means wgpolicyk8s.io. With openreports.io, the
  # release also installs that group's CRDs, unless something else has.
  reportAPI: ""

rbac:
  # Rules of a ClusterRole, for what policies look up, generate or mutate.
  extraRules: []
  # Rules of a ClusterRole for cleanup, which can delete nothing without one.
  cleanupRules: []

serviceAccount:
  # With false, the account must exist in the release's namespace.
  create: true
  name: sluice
  # For a cloud identity, such as eks.amazonaws.com/role-arn.
  annotations: {}

# Any other flag of sluice-webhook, such as --scan-interval=6h.
extraArgs: []
# As a container's env and envFrom, for HTTPS_PROXY and NO_PROXY for example.
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# Private CAs of the registries and services that policies call. They are trusted
# beside the public ones. Give PEM text, or a volume of PEM files such as
# {configMap: {name: company-cas}}.
caCertificates:
  data: ""
  volume: {}

# On every object of the release, and on the Pods.
commonLabels: {}
commonAnnotations: {}
deploymentAnnotations: {}
podLabels: {}
podAnnotations: {}
service:
  labels: {}
  annotations: {}
# Sluice makes these objects itself, so the common ones do not reach them.
webhookConfigurations:
  labels: {}
  annotations: {}

# Fields that add to, or replace, those that meet the restricted Pod Security level.
podSecurityContext: {}
securityContext: {}

# For a control plane that cannot reach Pod addresses, such as that of EKS with an
# overlay network. Each replica then needs a node on which both ports are free.
hostNetwork: false
containerPorts:
  https: 9443
  metrics: 8000
# Empty means ClusterFirst, or ClusterFirstWithHostNet with hostNetwork.
dnsPolicy: ""
dnsConfig: {}
# The Deployment's strategy. By default a rollout adds a Pod before it removes one.
# With hostNetwork it removes one first, since there may be no spare node.
updateStrategy: {}

podDisruptionBudget:
  enabled: true
  # Set at most one, to a number or a percentage. With neither, maxUnavailable is 1.
  minAvailable: ""
  maxUnavailable: ""
  unhealthyPodEvictionPolicy: AlwaysAllow

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it, for
  # sluice.NAMESPACE.svc. Without one, Sluice issues its own certificate.
  secretName: ""
  # A ConfigMap whose ca.crt signed the API server's client certificate. With
  # one, Sluice refuses every other caller.
  clientCAConfigMap: ""

certManager:
  # Has cert-manager issue the serving certificate.
  enabled: false
  # Such as {kind: ClusterIssuer, name: company}. Without one, the release has a
  # CA of its own.
  issuerRef: {}
  # Empty means cert-manager's default.
  duration: ""
  renewBefore: ""

crds:
  # The release upgrades the CRDs, but never deletes them. It leaves alone those
  # that something else installed, such as Kyverno's release.
  install: true
  # Takes those into the release too. Helm then needs --take-ownership, and
  # Helm 4 also --force-conflicts.
  takeOwnership: false
  annotations: {}

# These two need the Prometheus Operator. Give them the labels that your
# Prometheus selects by. An empty namespace means the release's.
serviceMonitor:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  interval: ""
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  # Names of Sluice's alerts to leave out, and rules of your own to add.
  disabledAlerts: []
  extraRules: []

# A ConfigMap for Grafana's sidecar, labelled grafana_dashboard: "1".
grafanaDashboard:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}

networkPolicy:
  enabled: true
  # Peers that may send reviews. Empty means anyone. Leaving out an address that
  # the API server calls from stops the writes that policies cover.
  webhookFrom: []
  # Peers that may read metrics. Empty means no one.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
    - namespaceSelector:
        matchLabels: {sluice.dev/scrape-metrics: "true"}

flowControl:
  # Gives Sluice's calls their own seats in the API server.
  enabled: true

priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Each is given a selector for the Pods of one revision, unless it has its own.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
