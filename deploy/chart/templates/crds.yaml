{{- /*
These are templates because Helm never upgrades what is in a chart's crds/. They
are kept on uninstall because deleting a CRD deletes every policy of its kind.
*/}}
{{- if .Values.crds.install }}
{{- $ours := "metadata: {labels: {app.kubernetes.io/name: sluice}, annotations: {helm.sh/resource-policy: keep}}" }}
{{- range $path, $_ := .Files.Glob "shared/crds/*_*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (fromYaml $ours) | toYaml }}
{{- end }}
{{- end }}
