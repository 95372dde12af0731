apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: legacy, namespace: default}
spec:
  exceptions: [{policyName: team, ruleNames: [labelled]}]
  match: {any: [{resources: {kinds: [Pod], names: [bad]}}]}
