apiVersion: v1
kind: Secret
metadata: {name: pull}
stringData: {registry: one}
