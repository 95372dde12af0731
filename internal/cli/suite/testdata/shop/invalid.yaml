apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: invalid}
spec:
  background: false
  rules:
    - name: twice
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "a team | <label> is needed"
        pattern: {metadata: {labels: {team: "?*"}}}
    - name: twice
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "a team | <label> is needed"
        pattern: {metadata: {labels: {team: "?*"}}}
