# Egress is left open: the API server's address differs in every cluster, and
# --http-allowed-hosts already bounds the services that policies call. Rules that
# verify images need the registries, and may need a transparency log and a TUF mirror.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice
  namespace: sluice
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sluice
  policyTypes: [Ingress]
  ingress:
    # No selector names the API server in every cluster, and a wrong guess would
    # stop the cluster's writes. Add a "from" with the addresses of yours.
    - ports:
        - {protocol: TCP, port: 9443}
    # Probes come from the Pod's own node, which is always let in.
    - ports:
        - {protocol: TCP, port: 8000}
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
        - namespaceSelector:
            matchLabels: {sluice.dev/scrape-metrics: "true"}
