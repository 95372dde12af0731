{{- /*
shared/ links to the kustomization's own files. They are labelled as it labels
them, and moved to the release's namespace.
*/}}
{{- $files := list "rbac.yaml" "user-roles.yaml" }}
{{- if .Values.flowControl.enabled }}
{{- $files = append $files "flow-control.yaml" }}
{{- end }}
{{- range $file := $files }}
{{- $text := $.Files.Get (print "shared/" $file) | required (print "shared/" $file " is missing") }}
{{- $text = regexReplaceAll `(namespace: |namespaces: \[)sluice\b` $text (print "${1}" (quote $.Release.Namespace)) }}
{{- range splitList "\n---\n" $text }}
---
{{ merge (fromYaml .) (fromYaml "metadata: {labels: {app.kubernetes.io/name: sluice}}") | toYaml }}
{{- end }}
{{- end }}
