# A write keeps its seat in the API server while Sluice reviews it. If the calls
# that a review makes needed the same seats, a burst of writes would wait on
# itself until it timed out. So those calls get seats of their own.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: sluice
spec:
  type: Limited
  limited:
    # About a tenth of the seats. Half are lent to others while Sluice is idle.
    nominalConcurrencyShares: 30
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
# Writes outside Sluice's namespace are left out on purpose. Policies may cover
# them, and then they too wait on Sluice.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: sluice
spec:
  priorityLevelConfiguration: {name: sluice}
  # Ahead of the built-in schemas for service accounts, at 900 and 9000.
  matchingPrecedence: 700
  # A flood of lookups in one namespace then holds up no Lease or UpdateRequest.
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: sluice, namespace: sluice}
      resourceRules:
        - verbs: [get, list, watch]
          apiGroups: ["*"]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
        - verbs: ["*"]
          apiGroups: ["*"]
          resources: ["*"]
          namespaces: [sluice]
        - verbs: ["*"]
          apiGroups: [authorization.k8s.io]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
        - verbs: ["*"]
          apiGroups: [admissionregistration.k8s.io]
          resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
          clusterScope: true
      nonResourceRules:
        - verbs: [get]
          nonResourceURLs: ["*"]
