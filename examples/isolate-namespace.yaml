# Gives a new Namespace a NetworkPolicy that admits only its own Pods' traffic.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: isolate-namespace
spec:
  rules:
    - name: same-namespace-only
      match:
        any:
          - resources:
              kinds: [Namespace]
              names: ["sluice-tour*"]
      generate:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        namespace: "{{ request.object.metadata.name }}"
        name: same-namespace-only
        synchronize: true
        data:
          spec:
            podSelector: {}
            policyTypes: [Ingress]
            ingress:
              - from:
                  - podSelector: {}
