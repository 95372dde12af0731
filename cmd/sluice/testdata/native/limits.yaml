apiVersion: v1
kind: ConfigMap
metadata:
  name: limits
  namespace: shop
data:
  replicas: "3"
