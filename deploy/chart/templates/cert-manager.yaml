{{- if (.Values.certManager).enabled }}
{{- if not .Values.certManager.issuerRef }}
{{- /* The CA outlives many serving certificates, so a renewal changes nothing that the API server trusts. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "sluice.metadata" (list . (dict "name" "sluice-self-signed")) | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "sluice.metadata" (list . (dict "name" "sluice-ca")) | nindent 2 }}
spec:
  isCA: true
  commonName: Sluice CA
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  secretName: sluice-cert-manager-ca
  issuerRef: {name: sluice-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "sluice.metadata" (list . (dict "name" "sluice-ca")) | nindent 2 }}
spec:
  ca: {secretName: sluice-cert-manager-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "sluice.metadata" (list . dict) | nindent 2 }}
spec:
  dnsNames: [sluice.{{ .Release.Namespace }}.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  {{- /* Running replicas already watch sluice-tls, so they move to the new CA with no failed call. */}}
  secretName: {{ .Values.tls.secretName | default "sluice-tls" | quote }}
  issuerRef: {{- .Values.certManager.issuerRef | default (dict "name" "sluice-ca") | toYaml | nindent 4 }}
  {{- range $field, $value := pick .Values.certManager "duration" "renewBefore" }}
  {{- with $value }}
  {{ $field }}: {{ quote . }}
  {{- end }}
  {{- end }}
{{- end }}
