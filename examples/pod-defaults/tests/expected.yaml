apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {example.com/cost-centre: shop}}
spec:
  containers:
    - {name: web, image: "mirror.example.com/web:1", resources: {requests: {ephemeral-storage: 64Mi}}}
    - {name: proxy, image: "example.org/proxy:2", resources: {requests: {ephemeral-storage: 1Gi}}}
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}
