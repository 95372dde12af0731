# Holds the Deployments of one namespace to the limit in its ConfigMap.
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata:
  name: limit-replicas
  namespace: shop
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments]
  variables:
    - name: limit
      expression: int(resource.Get('v1', 'configmaps', 'limits').data.replicas)
  validations:
    - expression: object.spec.?replicas.orValue(1) <= variables.limit
      messageExpression: "'At most ' + string(variables.limit) + ' replicas are allowed.'"
