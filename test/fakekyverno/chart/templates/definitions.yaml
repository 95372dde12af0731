{{- $definitions := list
  (dict "group" "kyverno.io" "kind" "ClusterPolicy" "plural" "clusterpolicies" "scope" "Cluster" "version" "v1")
  (dict "group" "kyverno.io" "kind" "UpdateRequest" "plural" "updaterequests" "scope" "Namespaced" "version" "v2")
  (dict "group" "reports.kyverno.io" "kind" "EphemeralReport" "plural" "ephemeralreports" "scope" "Namespaced" "version" "v1")
  (dict "group" "reports.kyverno.io" "kind" "ClusterEphemeralReport" "plural" "clusterephemeralreports" "scope" "Cluster" "version" "v1")
  (dict "group" "wgpolicyk8s.io" "kind" "PolicyReport" "plural" "policyreports" "scope" "Namespaced" "version" "v1alpha2")
}}
{{- range $definitions }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ .plural }}.{{ .group }}
  labels:
    app.kubernetes.io/part-of: {{ $.Release.Name }}-crds
spec:
  group: {{ .group }}
  scope: {{ .scope }}
  names: {kind: {{ .kind }}, plural: {{ .plural }}}
  versions:
    - name: {{ .version }}
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
