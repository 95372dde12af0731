{{- /*
These are templates because Helm never upgrades what is in a chart's crds/. They
are kept on uninstall because deleting a CRD deletes every policy of its kind.
*/}}
{{- if .Values.crds.install }}
{{- $foreign := include "sluice.foreignCRDs" . | fromYamlArray }}
{{- $annotations := merge (dict "helm.sh/resource-policy" "keep") (.Values.crds.annotations | default dict) }}
{{- $files := .Files }}
{{- range $path, $_ := $files.Glob "shared/crds/*_*.yaml" }}
{{- $crd := $files.Get $path | fromYaml }}
{{- if not (has $crd.metadata.name $foreign) }}
{{- $_ := mergeOverwrite $crd.metadata (dict "annotations" $annotations) }}
---
{{ include "sluice.object" (list $ $crd) }}
{{- end }}
{{- end }}
{{- end }}
