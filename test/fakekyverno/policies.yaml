apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: need-team}
spec:
  rules:
    - name: team
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        failureAction: Enforce
        message: Set a team.
        pattern: {metadata: {labels: {team: "?*"}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: add-sidecar-flag
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  rules:
    - name: append
      match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}
      mutate:
        patchesJson6902: '[{"op": "add", "path": "/spec/containers/0/args/-", "value": "--sidecar"}]'
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tenant-defaults}
spec:
  rules:
    - name: defaults
      match: {any: [{resources: {kinds: [Namespace], selector: {matchLabels: {tenant: "true"}}}}]}
      generate:
        apiVersion: v1
        kind: ConfigMap
        name: defaults
        namespace: "{{ request.object.metadata.name }}"
        synchronize: true
        data:
          data: {tier: standard}
