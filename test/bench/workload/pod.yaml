# A Deployment's Pod as it reaches admission, with the API server's defaults. It
# meets the restricted standard. Each review has its own text in place of serial00.
apiVersion: v1
kind: Pod
metadata:
  name: orders-serial00
  generateName: orders-
  namespace: default
  uid: 5b0e7c1e-93d4-4f6a-8c27-0000serial00
  creationTimestamp: "2026-01-15T08:30:00Z"
  labels:
    app.kubernetes.io/name: orders
    app.kubernetes.io/instance: orders-production
    app.kubernetes.io/component: api
    app.kubernetes.io/part-of: storefront
    app.kubernetes.io/version: 4.12.0
    pod-template-hash: serial00
  annotations:
    kubectl.kubernetes.io/default-container: api
    prometheus.io/port: "9090"
    prometheus.io/scrape: "true"
    checksum/config: 3f8a61c0d97e4b25a1c6e0f47b92d385c4a7e19f60b3d82e5a9c17f4d06b8e23
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-serial00, uid: 0c9f4d52-7a18-4be3-b6d0-52e8a1f3c794, controller: true, blockOwnerDeletion: true}
spec:
  serviceAccountName: orders
  serviceAccount: orders
  restartPolicy: Always
  dnsPolicy: ClusterFirst
  schedulerName: default-scheduler
  terminationGracePeriodSeconds: 30
  enableServiceLinks: false
  priority: 0
  preemptionPolicy: PreemptLowerPriority
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: api
      image: registry.example.com/storefront/orders:4.12.0-serial00
      imagePullPolicy: IfNotPresent
      args: [--listen=:8080, --metrics=:9090, --config=/etc/orders/config.yaml]
      ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: metrics, containerPort: 9090, protocol: TCP}
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: DATABASE_HOST, value: orders-db.storefront.svc}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: orders-db, key: password}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
      resources:
        requests: {cpu: 250m, memory: 256Mi}
        limits: {memory: 512Mi}
      livenessProbe:
        {httpGet: {path: /healthz, port: http, scheme: HTTP}, periodSeconds: 10, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}
      readinessProbe:
        {httpGet: {path: /readyz, port: http, scheme: HTTP}, periodSeconds: 5, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}
      volumeMounts:
        - {name: config, mountPath: /etc/orders, readOnly: true}
        - {name: scratch, mountPath: /tmp}
        - {name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      securityContext: &confined
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
    - name: proxy
      image: registry.example.com/platform/proxy:1.31.2
      imagePullPolicy: IfNotPresent
      args: [--upstream=127.0.0.1:8080]
      ports:
        - {name: https, containerPort: 8443, protocol: TCP}
      env:
        - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 128Mi}
      readinessProbe:
        {tcpSocket: {port: https}, periodSeconds: 5, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}
      volumeMounts:
        - {name: tls, mountPath: /etc/tls, readOnly: true}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      securityContext: *confined
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  volumes:
    - {name: config, configMap: {name: orders, defaultMode: 420}}
    - {name: tls, secret: {secretName: orders-tls, defaultMode: 420}}
    - {name: scratch, emptyDir: {}}
    - name: kube-api-access
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3607}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}
status: {phase: Pending, qosClass: Burstable}
