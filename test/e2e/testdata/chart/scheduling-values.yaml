# Values that differ from the chart's defaults. scheduling-fields.yaml has their effect.
image:
  repository: example.com/sluice
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
imagePullSecrets: [{name: pull}]
replicas: 3
resources: {limits: {memory: 2Gi}}
extraArgs: ["--exception-namespace=*"]
extraVolumes: [{name: roots, configMap: {name: roots}}]
extraVolumeMounts: [{name: roots, mountPath: /etc/ssl/certs}]
podAnnotations: {team: platform}
tls: {secretName: serving, clientCAConfigMap: callers}
crds: {install: false}
networkPolicy:
  webhookFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
  metricsFrom: []
flowControl: {enabled: false}
priorityClassName: system-cluster-critical
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]
topologySpreadConstraints:
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
  - {topologyKey: row, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}}
podDisruptionBudget: {enabled: false}
