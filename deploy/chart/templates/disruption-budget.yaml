{{- $budget := .Values.podDisruptionBudget | default dict }}
{{- if dig "enabled" true $budget }}
{{- /* As text, 0 is told from an empty value. */}}
{{- $minAvailable := dig "minAvailable" "" $budget | toString }}
{{- $maxUnavailable := dig "maxUnavailable" "" $budget | toString }}
{{- if and $minAvailable $maxUnavailable }}
{{- fail "podDisruptionBudget: set minAvailable or maxUnavailable, not both" }}
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sluice.metadata" (list . dict) | nindent 2 }}
spec:
  {{- if $minAvailable }}
  minAvailable: {{ $minAvailable }}
  {{- else }}
  maxUnavailable: {{ $maxUnavailable | default 1 }}
  {{- end }}
  unhealthyPodEvictionPolicy: {{ $budget.unhealthyPodEvictionPolicy | default "AlwaysAllow" }}
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
{{- end }}
