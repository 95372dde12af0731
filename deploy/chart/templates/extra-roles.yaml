{{- with (.Values.rbac).extraRules }}
{{- $labels := dict "rbac.sluice.dev/aggregate" "true" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "sluice.metadata" (list $ (dict "name" "sluice:extra-rules" "labels" $labels "clusterScoped" true)) | nindent 2 }}
rules: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with (.Values.rbac).cleanupRules }}
{{- $labels := dict "rbac.sluice.dev/aggregate-to-cleanup" "true" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "sluice.metadata" (list $ (dict "name" "sluice:cleanup-rules" "labels" $labels "clusterScoped" true)) | nindent 2 }}
rules: {{- toYaml . | nindent 2 }}
{{- end }}
