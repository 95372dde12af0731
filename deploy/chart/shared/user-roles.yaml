# These extend the built-in view and admin roles. A namespace's admin can thus
# write its namespaced policies, but no cluster-wide one, and no PolicyException,
# which reaches beyond its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:aggregate-to-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, clustercleanuppolicies, cleanuppolicies, policyexceptions]
    verbs: [get, list, watch]
  - apiGroups: [wgpolicyk8s.io]
    resources: [clusterpolicyreports, policyreports]
    verbs: [get, list, watch]
  - apiGroups: [openreports.io]
    resources: [clusterreports, reports]
    verbs: [get, list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies
      - imagevalidatingpolicies
      - mutatingpolicies
      - generatingpolicies
      - namespacedvalidatingpolicies
      - namespacedimagevalidatingpolicies
      - namespacedmutatingpolicies
      - namespacedgeneratingpolicies
      - deletingpolicies
      - namespaceddeletingpolicies
      - policyexceptions
    verbs: [get, list, watch]
  - apiGroups: [sluice.dev]
    resources: [inventories, updaterequests]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:aggregate-to-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, cleanuppolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [policies.kyverno.io]
    resources:
      - namespacedvalidatingpolicies
      - namespacedimagevalidatingpolicies
      - namespacedmutatingpolicies
      - namespacedgeneratingpolicies
      - namespaceddeletingpolicies
    verbs: [get, list, watch, create, update, patch, delete]
