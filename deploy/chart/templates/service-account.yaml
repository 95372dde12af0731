{{- if dig "serviceAccount" "create" true .Values.AsMap }}
{{- $own := dict "name" (include "sluice.serviceAccountName" .) "annotations" (.Values.serviceAccount).annotations }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sluice.metadata" (list . $own) | nindent 2 }}
{{- end }}
