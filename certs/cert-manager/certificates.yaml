# A CA of Sluice's own, and a serving certificate from it. The CA outlives many
# serving certificates, so a renewal changes nothing that the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sluice-self-signed
  namespace: sluice
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sluice-ca
  namespace: sluice
spec:
  isCA: true
  commonName: Sluice CA
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  secretName: sluice-cert-manager-ca
  issuerRef: {name: sluice-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sluice-ca
  namespace: sluice
spec:
  ca: {secretName: sluice-cert-manager-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sluice
  namespace: sluice
spec:
  dnsNames: [sluice.sluice.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  secretName: sluice-cert-manager-tls
  issuerRef: {name: sluice-ca}
