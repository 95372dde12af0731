apiVersion: v1
kind: Pod
metadata:
  name: cart
  namespace: shop
  labels: {owner: team-shop}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: app, image: "registry.example/cart:1.4"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rollouts, namespace: shop}
data: {latest: web}
