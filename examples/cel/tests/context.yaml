apiVersion: cli.kyverno.io/v1alpha1
kind: Context
spec:
  resources:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: limits, namespace: shop}
      data: {replicas: "5"}
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: proxy, namespace: platform}
      data: {HTTPS_PROXY: "http://proxy.platform:3128"}
