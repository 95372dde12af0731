apiVersion: v1
kind: Pod
metadata: {name: good, labels: {team: shop}}
---
apiVersion: v1
kind: Pod
metadata: {name: bad}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {metadata: {labels: {app: web}}}}
---
apiVersion: v1
kind: Service
metadata: {name: front}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
