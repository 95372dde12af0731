apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: default-owner
  namespace: shop
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  rules:
  - name: set-owner
    match: {any: [{resources: {kinds: [Pod]}}]}
    context: [{name: team, configMap: {name: team, namespace: shop}}]
    mutate:
      patchStrategicMerge: {metadata: {labels: {owner: "{{ team.data.name }}"}}}
