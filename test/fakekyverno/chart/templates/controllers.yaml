{{- range list "admission" "background" "reports" "cleanup" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kyverno-{{ . }}-controller
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kyverno-{{ . }}-controller
  labels: &labels
    app.kubernetes.io/component: {{ . }}-controller
    app.kubernetes.io/instance: {{ $.Release.Name }}
    app.kubernetes.io/part-of: {{ $.Release.Name }}
spec:
  replicas: {{ eq . "admission" | ternary 3 1 }}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: kyverno-{{ . }}-controller
      containers:
        - name: controller
          image: localhost/kyverno-{{ . }}:never-run
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kyverno
  annotations:
    helm.sh/resource-policy: keep
