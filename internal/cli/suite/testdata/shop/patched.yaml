apiVersion: v1
kind: Service
metadata: {name: front, creationTimestamp: null, labels: {tier: front, zone: a}}
spec: {ports: [{}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {theme: dark, touched: today}
