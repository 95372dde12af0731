apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: need-owner
  annotations: {policies.kyverno.io/severity: high, policies.kyverno.io/category: Ownership}
spec:
  rules:
  - name: owner-label
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions:
      all: [{key: "{{ request.namespace }}", operator: NotEquals, value: sandbox}]
    validate:
      message: Name an owner.
      pattern: {metadata: {labels: {owner: team-*}}}
