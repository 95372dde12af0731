apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - {name: web, image: "registry.example.com/web:1"}
    - {name: proxy, image: "example.org/proxy:2", resources: {requests: {ephemeral-storage: 1Gi}}}
