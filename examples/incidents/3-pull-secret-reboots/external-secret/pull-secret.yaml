apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: registry-credentials
  namespace: openshift-config
spec:
  refreshInterval: 1h
  secretStoreRef:
    kind: ClusterSecretStore
    name: vault
  target:
    name: pull-secret
    creationPolicy: Merge
  data:
  - secretKey: .dockerconfigjson
    remoteRef:
      key: registry/pull-secret
