{{- /*
These are templates because Helm never upgrades what is in a chart's crds/. They
are kept on uninstall because deleting a CRD deletes every policy of its kind.
*/}}
{{- $held := dict }}
{{- if .Values.crds.install }}
{{- $foreign := include "sluice.foreignCRDs" . | fromYamlArray }}
{{- range $path := include "sluice.crdFiles" . | fromYamlArray }}
{{- $crd := $.Subcharts.crds.Files.Get $path | fromYaml }}
{{- if not (has $crd.metadata.name $foreign) }}
{{- $_ := set $held $crd.metadata.name $crd }}
{{- end }}
{{- end }}
{{- end }}

{{- /*
An upgrade deletes a CRD that leaves the release, unless the live object says keep. Another
release that took it over may have removed that, so one CRD records which the release holds.
*/}}
{{- $recorder := "inventories.sluice.dev" }}
{{- if .Release.IsUpgrade }}
{{- $stored := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $recorder }}
{{- range $name := dig "metadata" "annotations" "sluice.dev/release-crds" "" $stored | splitList "," | compact }}
{{- if not (hasKey $held $name) }}
{{- $leaving := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- if and $leaving (ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" $leaving) "keep") }}
{{- fail (printf "this upgrade would delete a CRD with all its objects. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- range $name, $crd := $held }}
{{- $annotations := merge (dict "helm.sh/resource-policy" "keep") ($.Values.crds.annotations | default dict) }}
{{- if eq $name $recorder }}
{{- $_ := set $annotations "sluice.dev/release-crds" (keys $held | sortAlpha | join ",") }}
{{- end }}
{{- $_ := mergeOverwrite $crd.metadata (dict "annotations" $annotations) }}
---
{{ include "sluice.object" (list $ $crd) }}
{{- end }}
