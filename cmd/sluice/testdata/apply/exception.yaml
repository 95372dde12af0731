apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: cart, namespace: shop}
spec:
  exceptions: [{policyName: need-owner, ruleNames: [owner-label]}]
  match: {any: [{resources: {kinds: [Pod], names: [cart]}}]}
