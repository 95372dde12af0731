# Run with: sluice test examples/
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-examples
policies:
  - ../require-owner.yaml
  - ../limit-replicas.yaml
  - ../keep-token-out.yaml
  - ../record-rollout.yaml
  - ../default-quota.yaml
  - ../copy-proxy-settings.yaml
exceptions: [../except-batch.yaml]
resources: [resources.yaml]
targetResources: [targets.yaml]
context: context.yaml
variables: values.yaml
results:
  - {policy: require-owner, resources: [cart, web], result: pass}
  - {policy: require-owner, resources: [operator, search], result: fail}
  - {policy: require-owner, resources: [sandbox/trial], result: skip}
  - {policy: shop/limit-replicas, resources: [web], result: pass}
  - {policy: shop/limit-replicas, resources: [search], result: fail}
  - {policy: shop/limit-replicas, resources: [batch], result: skip}
  - {policy: keep-token-out, resources: [cart], patchedResources: patched.yaml, result: pass}
  - {policy: keep-token-out, resources: [operator], result: skip}
  - {policy: shop/record-rollout, resources: [rollouts], patchedResources: patched.yaml, result: pass}
  - {policy: default-quota, resources: [shop], generatedResource: generated.yaml, result: pass}
  - {policy: copy-proxy-settings, resources: [shop], generatedResource: generated.yaml, result: pass}
