apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: sluice-shadow
---
# For the certificate and the election.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: sluice-shadow
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: sluice-shadow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "sluice"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice-shadow}
---
# No role that was written for Kyverno is aggregated, since those may write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-shadow
rules:
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, clustercleanuppolicies, cleanuppolicies, policyexceptions, globalcontextentries]
    verbs: [get, list, watch]
  - apiGroups: [policies.kyverno.io]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # Questions to the authorizer, which are not stored.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews, localsubjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [sluice-shadow-resource-validating, sluice-shadow-resource-mutating, sluice-shadow-policy-validating]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-shadow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice-shadow"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice-shadow}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-shadow:view
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice-shadow}
