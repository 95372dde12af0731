apiVersion: v1
kind: ResourceQuota
metadata: {name: default, namespace: shop}
spec:
  hard: {pods: "50"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy, namespace: shop}
data: {HTTPS_PROXY: "http://proxy.platform:3128"}
