# The defaults of chart 0.1.0, which a release keeps through helm upgrade --reuse-values.
image:
  repository: localhost/sluice
  tag: ""
  digest: ""
imagePullSecrets: []
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
tls:
  secretName: ""
  clientCAConfigMap: ""
crds:
  install: true
networkPolicy:
  enabled: true
  webhookFrom: []
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
    - namespaceSelector:
        matchLabels: {sluice.dev/scrape-metrics: "true"}
flowControl:
  enabled: true
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
