apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: misspelt}
spec:
  background: false
  rules:
    - name: labelled
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        mesage: "a team | <label> is needed"
        pattern: {metadata: {labels: {team: "?*"}}}
