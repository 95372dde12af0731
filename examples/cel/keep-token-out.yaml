# Mounts no ServiceAccount token into a Pod that does not ask for one.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: keep-token-out
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {tier: production}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  autogen:
    podControllers:
      controllers: []
  matchConditions:
    - name: undecided
      expression: "!has(object.spec.automountServiceAccountToken)"
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{spec: Object.spec{automountServiceAccountToken: false}}"
