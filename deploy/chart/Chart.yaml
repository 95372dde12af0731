apiVersion: v2
name: sluice
description: An admission webhook that runs Kyverno policies unchanged
type: application
version: 0.1.0
appVersion: dev
# FlowSchema v1 came with 1.29.
kubeVersion: ">=1.29.0-0"
keywords: [admission, kyverno, policy]
annotations:
  # make push adds the digest, which is used unless the values name another image.
  sluice.dev/image: localhost/sluice:dev
dependencies:
  - {name: crds, version: 0.0.0}
