apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: sluice
---
# What Sluice needs in its own namespace. It has no right to any other Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: sluice
rules:
  - apiGroups: [sluice.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # For the history of policies, which says what a deleted one last said, and the
  # state of a move from Kyverno.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [sluice-cleanup]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "sluice"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
# What Sluice needs across the cluster, whatever the policies say.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:core
rules:
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, clustercleanuppolicies, cleanuppolicies, policyexceptions]
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies/status, policies/status, clustercleanuppolicies/status, cleanuppolicies/status]
    verbs: [get, update, patch]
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
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies/status
      - imagevalidatingpolicies/status
      - mutatingpolicies/status
      - generatingpolicies/status
      - namespacedvalidatingpolicies/status
      - namespacedimagevalidatingpolicies/status
      - namespacedmutatingpolicies/status
      - namespacedgeneratingpolicies/status
      - deletingpolicies/status
      - namespaceddeletingpolicies/status
    verbs: [get, update, patch]
  - apiGroups: [kyverno.io]
    resources: [globalcontextentries]
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io]
    resources: [globalcontextentries/status]
    verbs: [update]
  - apiGroups: [wgpolicyk8s.io]
    resources: [clusterpolicyreports, policyreports]
    verbs: [get, list, watch, create, update, delete, deletecollection]
  - apiGroups: [openreports.io]
    resources: [clusterreports, reports]
    verbs: [get, list, watch, create, update, delete, deletecollection]
  # To notice a running Kyverno, and to take over the work that it has stored.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [kyverno.io]
    resources: [updaterequests]
    verbs: [list, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [get, list, watch, create]
  # To leave a policy to the native one that Kyverno generated from it, until the move deletes that.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [list]
  # A Kyverno that is killed during a move leaves these behind, and they refuse requests.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames:
      - kyverno-cel-exception-validating-webhook-cfg
      - kyverno-cleanup-validating-webhook-cfg
      - kyverno-exception-validating-webhook-cfg
      - kyverno-global-context-validating-webhook-cfg
      - kyverno-policy-mutating-webhook-cfg
      - kyverno-policy-validating-webhook-cfg
      - kyverno-resource-mutating-webhook-cfg
      - kyverno-resource-validating-webhook-cfg
      - kyverno-ttl-validating-webhook-cfg
      - kyverno-verify-mutating-webhook-cfg
    verbs: [delete]
  # It can change no one else's. The right to create cannot be limited to names.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames:
      - sluice-resource-validating
      - sluice-policy-validating
      - kyverno-resource-mutating-webhook-cfg-sluice
      # The mutating one has this name while a replica of an older release runs.
      - sluice-resource-mutating
    verbs: [update, patch, delete]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, update, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To match on a requester's roles and clusterRoles.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [get, list, watch]
  # To notice kinds that appear after the policies that name them.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # To see what a RoleBinding that a tenant's policy generates would grant. This
  # role also owns the webhook configurations, so that they are deleted with it.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, roles]
    verbs: [get]
  # To notice what is granted to the cleanup account.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  # To refuse a policy that needs a right which Sluice or its author lacks.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews, selfsubjectaccessreviews]
    verbs: [create]
  # For a Policy that asks about rights in its own namespace.
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice:core
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice:core"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
# What generate and mutate-existing rules may write without a further grant.
# Without bind and escalate, they can hand out no right that Sluice lacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:default-writes
rules:
  - apiGroups: [""]
    resources: [configmaps, limitranges, resourcequotas]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice:default-writes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice:default-writes"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
# To grant more, label a ClusterRole rbac.sluice.dev/aggregate: "true". Roles
# that were written for Kyverno's controllers count too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:granted
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.sluice.dev/aggregate: "true"}
    - matchLabels: {rbac.kyverno.io/aggregate-to-admission-controller: "true"}
    - matchLabels: {rbac.kyverno.io/aggregate-to-background-controller: "true"}
    - matchLabels: {rbac.kyverno.io/aggregate-to-reports-controller: "true"}
    - matchLabels:
        app.kubernetes.io/component: admission-controller
        app.kubernetes.io/instance: kyverno
        app.kubernetes.io/part-of: kyverno
    - matchLabels:
        app.kubernetes.io/component: background-controller
        app.kubernetes.io/instance: kyverno
        app.kubernetes.io/part-of: kyverno
    - matchLabels:
        app.kubernetes.io/component: reports-controller
        app.kubernetes.io/instance: kyverno
        app.kubernetes.io/part-of: kyverno
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice:granted
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice:granted"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice:view
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
# Cleanup policies and the TTL label act as this account. No Pod runs as it:
# Sluice impersonates it, so that no right of Sluice's own serves cleanup.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice-cleanup
  namespace: sluice
automountServiceAccountToken: false
---
# What the conditions of cleanup policies may look up without a further grant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:cleanup-lookups
  labels:
    rbac.sluice.dev/aggregate-to-cleanup: "true"
rules:
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get, list, watch]
---
# Cleanup can delete nothing until you label a ClusterRole
# rbac.sluice.dev/aggregate-to-cleanup: "true". Roles that were written for
# Kyverno's cleanup controller count too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:cleanup
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.sluice.dev/aggregate-to-cleanup: "true"}
    - matchLabels: {rbac.kyverno.io/aggregate-to-cleanup-controller: "true"}
    - matchLabels:
        app.kubernetes.io/component: cleanup-controller
        app.kubernetes.io/instance: kyverno
        app.kubernetes.io/part-of: kyverno
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice:cleanup
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice:cleanup"}
subjects:
  - {kind: ServiceAccount, name: sluice-cleanup, namespace: sluice}
