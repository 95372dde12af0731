apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: replica-limit}
policies: [policy.yaml]
paramResources: [limits.yaml]
resources: [cart.yaml]
results:
  - {policy: replica-limit, resources: [cart], result: fail}
