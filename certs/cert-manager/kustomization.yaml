# deploy/, with its certificate from cert-manager, which must be installed:
#
#   kubectl apply -k certs/cert-manager
#
# Sluice rereads the files when they are renewed, and puts ca.crt in its webhook
# configurations itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../deploy
  - certificates.yaml
patches:
  - target: {kind: Deployment, name: sluice}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert-file=/tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-key-file=/tls/tls.key}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-ca-file=/tls/ca.crt}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: tls, mountPath: /tls, readOnly: true}]
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: tls, secret: {secretName: sluice-cert-manager-tls}}]
