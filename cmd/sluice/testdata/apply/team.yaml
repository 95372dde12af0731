apiVersion: v1
kind: ConfigMap
metadata: {name: team, namespace: shop}
data: {name: team-shop}
