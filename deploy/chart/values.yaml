# With these defaults the chart installs what deploy/kustomization.yaml does.

image:
  # Build deploy/Dockerfile, push it, and name the image here.
  repository: localhost/sluice
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
imagePullSecrets: []

# Writes that a policy covers fail while no replica answers.
replicas: 2

# No CPU limit: throttling would delay every write that is reviewed.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

# Flags of sluice-webhook, such as --exception-namespace=policy-exceptions.
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it, for
  # sluice.NAMESPACE.svc. Without one, Sluice issues its own certificate.
  secretName: ""
  # A ConfigMap whose ca.crt signed the API server's client certificate. With
  # one, Sluice refuses every other caller.
  clientCAConfigMap: ""

crds:
  # The release upgrades the CRDs, but never deletes them.
  install: true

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
