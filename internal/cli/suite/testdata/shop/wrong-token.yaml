apiVersion: v1
kind: Secret
metadata: {name: token, namespace: shop}
stringData: {user: other}
