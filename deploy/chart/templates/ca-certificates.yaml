{{- with (.Values.caCertificates).data }}
{{- if $.Values.caCertificates.volume }}
{{- fail "caCertificates: set data or volume, not both" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sluice.metadata" (list $ (dict "name" "sluice-ca-certificates")) | nindent 2 }}
data:
  ca-certificates.crt: {{ quote . }}
{{- end }}
