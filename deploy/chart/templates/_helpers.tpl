{{/* Names do not depend on the release, since a cluster has one Sluice. */}}
{{- define "sluice.metadata" -}}
name: sluice
namespace: {{ .Release.Namespace | quote }}
labels:
  app.kubernetes.io/name: sluice
{{- end }}

{{- define "sluice.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}
