# Lets one Deployment run more replicas than limit-replicas allows.
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata:
  name: batch-workers
  namespace: shop
spec:
  policyRefs:
    - {kind: NamespacedValidatingPolicy, name: limit-replicas}
  matchConditions:
    - name: batch
      expression: object.metadata.name == 'batch'
