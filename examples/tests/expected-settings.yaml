apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: sluice-tour
  annotations:
    example.com/release: v1.4.0
data: {theme: dark}
