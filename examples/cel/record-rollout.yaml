# Notes on a namespace's ConfigMap "rollouts" which Deployment was written last.
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata:
  name: record-rollout
  namespace: shop
spec:
  evaluation:
    mutateExisting: {enabled: true}
  matchConstraints:
    objectSelector:
      matchLabels: {rollouts: recorded}
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments]
  targetMatchConstraints:
    expression: resource.Get('v1', 'configmaps', 'rollouts')
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/data/latest', value: request.name}]"
