apiVersion: v1
kind: Secret
metadata: {name: pull, namespace: shop}
stringData: {registry: one}
