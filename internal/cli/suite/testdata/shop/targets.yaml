apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {theme: dark}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: untouched}
