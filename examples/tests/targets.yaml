apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: sluice-tour}
data: {theme: dark}
