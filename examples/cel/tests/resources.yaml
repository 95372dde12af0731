apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {tier: production, egress: proxy}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart
  namespace: shop
  labels: {owner: team-shop}
spec:
  containers:
    - {name: app, image: "registry.example/cart:1.4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: operator
  namespace: shop
  labels: {owner: nobody}
spec:
  automountServiceAccountToken: true
  containers:
    - {name: app, image: "registry.example/operator:1.4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: trial
  namespace: sandbox
  labels: {owner: nobody}
spec:
  containers:
    - {name: app, image: "registry.example/trial:1.4"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {rollouts: recorded}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, owner: team-shop}
    spec:
      containers:
        - {name: app, image: "registry.example/web:1.4"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 8
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - {name: app, image: "registry.example/search:1.4"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch
  namespace: shop
spec:
  replicas: 20
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels: {app: batch, owner: team-data}
    spec:
      containers:
        - {name: app, image: "registry.example/batch:1.4"}
