{{- if (.Values.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "sluice.metadata" (list . .Values.serviceMonitor) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  endpoints:
    - port: metrics
      {{- range $field, $value := pick .Values.serviceMonitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}

{{- if (.Values.prometheusRule).enabled }}
{{- $spec := (.Files.Get "shared/alerts.yaml" | required "shared/alerts.yaml is missing" | fromYaml).spec }}
{{- $disabled := .Values.prometheusRule.disabledAlerts | default list }}
{{- $unknown := $disabled }}
{{- range $group := $spec.groups }}
{{- $kept := list }}
{{- range $group.rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $disabled) }}
{{- $kept = append $kept . }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
{{- fail (print "prometheusRule.disabledAlerts: Sluice has no alert named " (join " or " .)) }}
{{- end }}
{{- with .Values.prometheusRule.extraRules }}
{{- $_ := set $spec "groups" (append $spec.groups (dict "name" "sluice-extra" "rules" .)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sluice.metadata" (list . .Values.prometheusRule) | nindent 2 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}

{{- if (.Values.grafanaDashboard).enabled }}
{{- $defaults := dict "name" "sluice-dashboard" "labels" (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sluice.metadata" (list . (mergeOverwrite $defaults .Values.grafanaDashboard)) | nindent 2 }}
data:
  sluice.json: {{ .Files.Get "shared/dashboard.json" | required "shared/dashboard.json is missing" | quote }}
{{- end }}
