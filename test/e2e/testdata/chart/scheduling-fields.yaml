# What scheduling-values.yaml must set. A null field must be absent.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sluice, namespace: policy}
spec:
  replicas: 3
  template:
    metadata:
      annotations: {team: platform}
    spec:
      imagePullSecrets: [{name: pull}]
      priorityClassName: system-cluster-critical
      nodeSelector: {pool: system}
      tolerations: [{key: system, operator: Exists}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]
      topologySpreadConstraints:
        - {topologyKey: rack, maxSkew: 2, matchLabelKeys: [pod-template-hash]}
        - {topologyKey: row, matchLabelKeys: null, labelSelector: {matchLabels: {a: b}}}
      containers:
        - image: example.com/sluice@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
          args:
            - --listen=:9443
            - --health-listen=:8000
            - --tls-cert-file=/tls/tls.crt
            - --tls-key-file=/tls/tls.key
            - --tls-ca-file=/tls/ca.crt
            - --client-ca-file=/client-ca/ca.crt
            - --exception-namespace=*
          resources: {requests: {memory: 128Mi}, limits: {memory: 2Gi}}
          volumeMounts:
            - {name: tls, mountPath: /tls}
            - {name: client-ca, mountPath: /client-ca}
            - {name: roots, mountPath: /etc/ssl/certs}
      volumes:
        - {name: tls, secret: {secretName: serving}}
        - {name: client-ca, configMap: {name: callers}}
        - {name: roots, configMap: {name: roots}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sluice, namespace: policy}
spec:
  ingress:
    - ports: [{port: 9443}]
      from: [{ipBlock: {cidr: 192.0.2.0/28}}]
