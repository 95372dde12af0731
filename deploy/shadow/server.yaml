apiVersion: v1
kind: Namespace
metadata:
  name: sluice-shadow
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Service
metadata:
  name: sluice
  namespace: sluice-shadow
spec:
  selector:
    app.kubernetes.io/name: sluice-shadow
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8000, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
  namespace: sluice-shadow
spec:
  # The webhooks fail open, and one replica has the whole log.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice-shadow
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sluice-shadow
    spec:
      serviceAccountName: sluice
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: webhook
          image: sluice
          args:
            - --shadow
            - --namespace=sluice-shadow
            - --webhook-configuration-prefix=sluice-shadow
            # The kustomization holds the webhook configurations.
            - --webhook-owner=
            - --webhook-exempt-namespaces=kube-system,kyverno
            # A trial that hangs should not hold writes up for long.
            - --webhook-timeout=2s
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
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
