{{/*
After helm upgrade --reuse-values, a value that the previous chart lacked is absent.
So the templates read a group as (.Values.group).field, and an absent value has the
effect of its default.
*/}}

{{/*
sluice.metadata takes the root context and a map, which may have a name, a namespace,
labels and annotations. Names do not depend on the release, since a cluster has one Sluice.
*/}}
{{- define "sluice.metadata" -}}
{{- $root := first . }}
{{- $own := last . -}}
name: {{ $own.name | default "sluice" | quote }}
{{- if not $own.clusterScoped }}
namespace: {{ $own.namespace | default $root.Release.Namespace | quote }}
{{- end }}
labels: {{- include "sluice.labels" (list $root $own.labels) | nindent 2 }}
{{- with merge (dict) ($own.annotations | default dict) ($root.Values.commonAnnotations | default dict) }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
sluice.labels takes the root context and an object's own labels. No value can replace
the name label, because the selectors depend on it.
*/}}
{{- define "sluice.labels" -}}
{{- $common := (first .).Values.commonLabels | default dict }}
{{- merge (dict "app.kubernetes.io/name" "sluice") (last . | default dict) $common | toYaml }}
{{- end }}

{{/*
sluice.object takes the root context and an object from one of the kustomization's
files, and prints it with the release's labels and annotations.
*/}}
{{- define "sluice.object" -}}
{{- $object := last . }}
{{- $own := merge (dict "clusterScoped" (not $object.metadata.namespace)) $object.metadata }}
{{- set $object "metadata" (include "sluice.metadata" (list (first .) $own) | fromYaml) | toYaml }}
{{- end }}

{{/*
sluice.image gives the image of the values. If that is the one that the chart was pushed
with, its digest is added, so that a tag that has moved cannot change what runs.
*/}}
{{- define "sluice.image" -}}
{{- $image := .Values.image }}
{{- $tagged := print $image.repository ":" ($image.tag | default .Chart.AppVersion) }}
{{- $pushed := index .Chart.Annotations "sluice.dev/image" }}
{{- if $image.digest }}
{{- $image.repository }}@{{ $image.digest }}
{{- else if hasPrefix (print $tagged "@") $pushed }}
{{- $pushed }}
{{- else }}
{{- $tagged }}
{{- end }}
{{- end }}

{{- define "sluice.serviceAccountName" -}}
{{- $name := (.Values.serviceAccount).name | default "sluice" }}
{{- if eq $name "sluice-cleanup" }}
{{- fail "serviceAccount.name: sluice-cleanup is the account that cleanup acts as, so choose another" }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "sluice.ports" -}}
{{- $ports := merge (dict) (.Values.containerPorts | default dict) (dict "https" 9443 "metrics" 8000) }}
{{- if eq (int $ports.https) (int $ports.metrics) }}
{{- fail "containerPorts: https and metrics must differ" }}
{{- end }}
{{- toYaml $ports }}
{{- end }}

{{/*
sluice.crdFiles lists the files of the CRDs that the values call for. Those of
openreports.io are left for other tools to install, unless Sluice writes them.
*/}}
{{- define "sluice.crdFiles" -}}
{{- $openReports := eq ((.Values.config).reportAPI | default "") "openreports.io" }}
{{- range $path, $_ := .Subcharts.crds.Files.Glob "files/*.yaml" }}
{{- if or $openReports (not (hasPrefix "files/openreports.io_" $path)) }}
- {{ $path }}
{{- end }}
{{- end }}
{{- end }}

{{/*
sluice.foreignCRDs lists the CRDs that Sluice shares with other programs, and that the
cluster has from outside this release. Helm would refuse to install over them.
*/}}
{{- define "sluice.foreignCRDs" -}}
{{- if and .Values.crds.install (not .Values.crds.takeOwnership) }}
{{- range $path := include "sluice.crdFiles" . | fromYamlArray }}
{{- $file := base $path | trimSuffix ".yaml" | splitList "_" }}
{{- $name := print (last $file) "." (first $file) }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" . }}
{{- $ours := and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace) }}
{{- if and (not $ours) (ne .spec.group "sluice.dev") }}
- {{ $name }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
