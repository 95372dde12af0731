# What platform-values.yaml must set. A null field must be absent.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
  namespace: policy
  labels: {team: platform, cost-centre: "42", app.kubernetes.io/name: sluice}
  annotations: {owner: "{{ not a template }}", reload: "true"}
spec:
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {team: null}}
  template:
    metadata:
      labels: {team: pods, cost-centre: "42", app.kubernetes.io/name: sluice}
      annotations:
        owner: "{{ not a template }}"
        checksum/ca-certificates: 7cc358aa45100f42d57b76e9b235253bfc6fc830b3e45858d2bc473657aae3f7
    spec:
      serviceAccountName: guard
      securityContext: {runAsUser: 1000, runAsNonRoot: true}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      dnsConfig: {options: [{name: ndots, value: "2"}]}
      containers:
        - imagePullPolicy: Always
          args:
            - --listen=:19443
            - --health-listen=:18000
            - --tls-secret-external
            - --exception-namespace=*
            - --extra-resource-filters=[ConfigMap,*,filtered] [*/*,ci-*,*]
            - --webhook-exempt-namespaces=kube-system,default
            - --http-allowed-hosts=*.example.com,inventory.ops:8080
            - --webhook-label=team=platform
            - --webhook-annotation=argocd.argoproj.io/compare-options=IgnoreExtraneous,ServerSideDiff=true
          env:
            - {name: POD_NAMESPACE}
            - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/ca-certificates"}
            - {name: NO_PROXY, value: .svc}
          envFrom: [{secretRef: {name: proxy}}]
          ports: [{name: https, containerPort: 19443}, {name: metrics, containerPort: 18000}]
          securityContext: {readOnlyRootFilesystem: false, allowPrivilegeEscalation: false}
          volumeMounts: [{name: ca-certificates, mountPath: /ca-certificates}]
      volumes: [{name: ca-certificates, configMap: {name: sluice-ca-certificates}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sluice-ca-certificates, namespace: policy}
data: {ca-certificates.crt: "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: guard, namespace: policy, annotations: {example.com/role: reader}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sluice-cleanup, namespace: policy, labels: {team: platform}, annotations: {example.com/role: null}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: sluice}
spec: {rules: [{subjects: [{serviceAccount: {name: guard, namespace: policy}}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: sluice, namespace: policy, labels: {tier: control}, annotations: {mesh: "off"}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sluice, namespace: policy}
spec: {ingress: [{ports: [{port: 19443}]}, {ports: [{port: 18000}]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: sluice, namespace: policy}
spec: {minAvailable: 50%, maxUnavailable: null, unhealthyPodEvictionPolicy: IfHealthyBudget}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: sluice, namespace: policy}
spec: {dnsNames: [sluice.policy.svc], secretName: sluice-tls, duration: 720h, renewBefore: 240h, issuerRef: {name: sluice-ca}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.kyverno.io
  labels: {team: platform}
  annotations: {argocd.argoproj.io/sync-options: Delete=false, helm.sh/resource-policy: keep}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: sluice, namespace: default, labels: {release: prometheus}}
spec:
  namespaceSelector: {matchNames: [policy]}
  selector: {matchLabels: {app.kubernetes.io/name: sluice}}
  endpoints: [{port: metrics, interval: 15s, scrapeTimeout: null, metricRelabelings: [{regex: go_.*}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: sluice, namespace: policy, labels: {release: prometheus}}
spec:
  groups:
    - name: sluice
    - {name: sluice-extra, rules: [{alert: Ours, annotations: {summary: "{{ $value }}"}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sluice-dashboard, namespace: default, labels: {grafana_dashboard: "1"}, annotations: {grafana_folder: Policy}}
