apiVersion: v1
kind: Namespace
metadata: {name: sluice-tour}
---
apiVersion: v1
kind: Pod
metadata: {name: pinned, namespace: sluice-tour}
spec:
  containers:
    - {name: web, image: "nginx:1.27"}
---
apiVersion: v1
kind: Pod
metadata: {name: latest, namespace: sluice-tour}
spec:
  containers:
    - {name: web, image: "nginx:latest"}
---
apiVersion: v1
kind: Pod
metadata: {name: untagged, namespace: sluice-tour}
spec:
  containers:
    - {name: web, image: "nginx"}
---
apiVersion: v1
kind: Pod
metadata: {name: elsewhere, namespace: other}
spec:
  containers:
    - {name: web, image: "nginx:latest"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: release, namespace: sluice-tour}
data: {version: v1.4.0}
