# Refuses a Pod, or the template of a Pod controller, that names no owner.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: require-owner
spec:
  validationActions: [Deny]
  matchConstraints:
    namespaceSelector:
      matchLabels: {tier: production}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  variables:
    - name: owner
      expression: object.metadata.?labels.?owner.orValue('')
  validations:
    - expression: variables.owner.startsWith('team-')
      messageExpression: "'The label owner must name a team, not \"' + variables.owner + '\".'"
