# What a team brings itself, in place of what the chart would make. own-fields.yaml has the effect.
crds: {install: false}
serviceAccount: {create: false, name: default}
caCertificates: {volume: {secret: {secretName: company-cas}}}
certManager: {enabled: true, issuerRef: {kind: ClusterIssuer, name: company}}
podDisruptionBudget: {maxUnavailable: 0}
updateStrategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
dnsPolicy: Default
config: {extraExemptNamespaces: [ci]}
extraArgs: [--webhook-exempt-namespaces=ops]
