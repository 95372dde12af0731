{{- $volumes := list }}
{{- $mounts := list }}
{{- $args := list "--listen=:9443" "--health-listen=:8000" }}
{{- with .Values.tls.secretName }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/tls" "readOnly" true) }}
{{- $args = concat $args (list "--tls-cert-file=/tls/tls.crt" "--tls-key-file=/tls/tls.key" "--tls-ca-file=/tls/ca.crt") }}
{{- end }}
{{- with .Values.tls.clientCAConfigMap }}
{{- $volumes = append $volumes (dict "name" "client-ca" "configMap" (dict "name" .)) }}
{{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/client-ca" "readOnly" true) }}
{{- $args = append $args "--client-ca-file=/client-ca/ca.crt" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sluice.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sluice
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: sluice
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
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
          args: {{- concat $args (.Values.extraArgs | default list) | toYaml | nindent 12 }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: https, containerPort: 9443}
            - {name: metrics, containerPort: 8000}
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sluice.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
