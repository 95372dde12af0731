apiVersion: v1
kind: Secret
metadata: {name: token, namespace: shop, labels: {app.kubernetes.io/managed-by: kyverno, generate.kyverno.io/rule-name: any}}
stringData: {user: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: never, namespace: shop}
