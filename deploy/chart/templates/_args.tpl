{{/* sluice.args is the server's flags, as a YAML list. */}}
{{- define "sluice.args" -}}
{{- $ports := include "sluice.ports" . | fromYaml }}
{{- $extraArgs := .Values.extraArgs | default list }}
- --listen=:{{ $ports.https }}
- --health-listen=:{{ $ports.metrics }}
{{- if .Values.tls.secretName }}
- --tls-cert-file=/tls/tls.crt
- --tls-key-file=/tls/tls.key
- --tls-ca-file=/tls/ca.crt
{{- else if (.Values.certManager).enabled }}
- --tls-secret-external
{{- end }}
{{- if .Values.tls.clientCAConfigMap }}
- --client-ca-file=/client-ca/ca.crt
{{- end }}
{{- with (.Values.config).exceptionNamespace }}
- {{ print "--exception-namespace=" . | quote }}
{{- end }}
{{- with (.Values.config).extraResourceFilters }}
- {{ print "--extra-resource-filters=" (join " " .) | quote }}
{{- end }}
{{- with (.Values.config).extraExemptNamespaces }}
{{- /* The flag's first use replaces its default, and further ones add to that. */}}
{{- $replaced := regexMatch `(?m)^--webhook-exempt-namespaces=` (join "\n" $extraArgs) }}
- --webhook-exempt-namespaces={{ ternary . (prepend . "kube-system") $replaced | uniq | join "," }}
{{- end }}
{{- with (.Values.config).httpAllowedHosts }}
- {{ print "--http-allowed-hosts=" (join "," .) | quote }}
{{- end }}
{{- with (.Values.config).reportAPI }}
- --report-api={{ . }}
{{- end }}
{{- range $key, $value := (.Values.webhookConfigurations).labels }}
- {{ print "--webhook-label=" $key "=" $value | quote }}
{{- end }}
{{- range $key, $value := (.Values.webhookConfigurations).annotations }}
{{- /* The kubelet would expand $(NAME), and turns $$ back into $. */}}
- {{ print "--webhook-annotation=" $key "=" (replace "$" "$$" $value) | quote }}
{{- end }}
{{- range $extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
