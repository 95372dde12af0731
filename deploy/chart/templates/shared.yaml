{{- /*
shared/ holds copies of the kustomization's files, which make generate writes. Their
objects are moved to the release's namespace, and their rights go to its ServiceAccount.
*/}}
{{- $account := include "sluice.serviceAccountName" . }}
{{- $files := list "rbac.yaml" "user-roles.yaml" }}
{{- if .Values.flowControl.enabled }}
{{- $files = append $files "flow-control.yaml" }}
{{- end }}
{{- range $file := $files }}
{{- $text := $.Files.Get (print "shared/" $file) | required (print "shared/" $file " is missing") }}
{{- $text = regexReplaceAll `(namespace: |namespaces: \[)sluice\b` $text (print "${1}" (quote $.Release.Namespace)) }}
{{- $text = regexReplaceAll `(kind: ServiceAccount, name: |serviceAccount: \{name: )sluice,` $text (print "${1}" (quote $account) ",") }}
{{- range regexSplit `(?m)^---\s*$` $text -1 }}
{{- $object := fromYaml . }}
{{- /* service-account.yaml makes the server's own account. */}}
{{- if ne (print $object.kind "/" $object.metadata.name) "ServiceAccount/sluice" }}
---
{{ include "sluice.object" (list $ $object) }}
{{- end }}
{{- end }}
{{- end }}
