{{- $ports := include "sluice.ports" . | fromYaml }}
{{- $volumes := list }}
{{- $mounts := list }}
{{- $env := fromYamlArray "[{name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]" }}
{{- $annotations := merge (dict) (.Values.podAnnotations | default dict) (.Values.commonAnnotations | default dict) }}
{{- with .Values.tls.secretName }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/tls" "readOnly" true) }}
{{- end }}
{{- with .Values.tls.clientCAConfigMap }}
{{- $volumes = append $volumes (dict "name" "client-ca" "configMap" (dict "name" .)) }}
{{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/client-ca" "readOnly" true) }}
{{- end }}
{{- $caVolume := (.Values.caCertificates).volume }}
{{- with (.Values.caCertificates).data }}
{{- $caVolume = dict "configMap" (dict "name" "sluice-ca-certificates") }}
{{- /* The server reads its CAs once, so a change must replace the Pods. */}}
{{- $_ := set $annotations "checksum/ca-certificates" (sha256sum .) }}
{{- end }}
{{- with $caVolume }}
{{- $volumes = append $volumes (merge (dict "name" "ca-certificates") .) }}
{{- $mounts = append $mounts (dict "name" "ca-certificates" "mountPath" "/ca-certificates" "readOnly" true) }}
{{- $env = append $env (dict "name" "SSL_CERT_DIR" "value" "/etc/ssl/certs:/ca-certificates") }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sluice.metadata" (list . (dict "annotations" .Values.deploymentAnnotations)) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.updateStrategy }}
    {{- toYaml .Values.updateStrategy | nindent 4 }}
    {{- else if .Values.hostNetwork }}
    {{- /* An extra Pod would wait for ever if every node's ports were taken. */}}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  template:
    metadata:
      labels: {{- include "sluice.labels" (list . .Values.podLabels) | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "sluice.serviceAccountName" . | quote }}
      terminationGracePeriodSeconds: 60
      {{- $podSecurity := fromYaml "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}" }}
      securityContext: {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: {{ .Values.dnsPolicy | default "ClusterFirstWithHostNet" }}
      {{- else if .Values.dnsPolicy }}
      dnsPolicy: {{ .Values.dnsPolicy }}
      {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "dnsConfig" }}
      {{- with $value }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $revision := fromYaml "{labelSelector: {matchLabels: {app.kubernetes.io/name: sluice}}, matchLabelKeys: [pod-template-hash]}" }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ ternary . (merge (dict) . $revision) (hasKey . "labelSelector") | toYaml | nindent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: webhook
          image: {{ include "sluice.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args: {{- include "sluice.args" . | trim | nindent 12 }}
          env: {{- concat $env (.Values.extraEnv | default list) | toYaml | nindent 12 }}
          {{- with .Values.extraEnvFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: {{ $ports.https }}}
            - {name: metrics, containerPort: {{ $ports.metrics }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- $security := fromYaml "{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}" }}
          securityContext: {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
