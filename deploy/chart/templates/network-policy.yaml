{{- if .Values.networkPolicy.enabled }}
{{- $ports := include "sluice.ports" . | fromYaml }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sluice.metadata" (list . dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sluice
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: {{ $ports.https }}}
      {{- with .Values.networkPolicy.webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports:
        - {protocol: TCP, port: {{ $ports.metrics }}}
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
