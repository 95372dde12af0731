# Sluice fills these in. They are made here because the right to create cannot be
# limited to names, and so that deleting the kustomization removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sluice-shadow-resource-validating
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sluice-shadow-policy-validating
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sluice-shadow-resource-mutating
