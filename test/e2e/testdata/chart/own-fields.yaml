# What own-values.yaml must set. A null field must be absent.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sluice, namespace: policy}
spec:
  strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
  template:
    spec:
      serviceAccountName: default
      dnsPolicy: Default
      hostNetwork: null
      containers:
        - args: ["--listen=:9443", "--health-listen=:8000", --tls-secret-external, --webhook-exempt-namespaces=ci, --webhook-exempt-namespaces=ops]
      volumes: [{name: ca-certificates, secret: {secretName: company-cas}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "sluice:core"}
subjects: [{name: default, namespace: policy}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: sluice, namespace: policy}
spec: {maxUnavailable: 0, minAvailable: null}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: sluice, namespace: policy}
spec: {issuerRef: {kind: ClusterIssuer, name: company}}
