apiVersion: v1
kind: ConfigMap
metadata: {name: rollouts, namespace: shop}
data: {latest: none}
