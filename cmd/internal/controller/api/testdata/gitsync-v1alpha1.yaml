apiVersion: gitopsctl.io/v1alpha1
kind: GitSync
metadata: {name: infra, namespace: gitops-system}
spec:
  source: {url: "https://example.com/infra.git", ref: main, path: clusters/prod, secretRef: {name: git}, proxySecretRef: {name: proxy}}
  interval: 1m
  timeout: 5m
  serviceAccountName: gitops-admin
  approval: WhenHeld
  prune: true
  deletionPolicy: Orphan
  suspend: false
  dependsOn: [{namespace: platform, name: crds}]
  targetNamespace: shop
  defaultNamespace: shop
  ignore: [{group: apps, kind: Deployment, namespace: shop, name: web, paths: [/spec/replicas]}]
  helm:
    chart: web
    releaseName: web
    valuesFiles: [prod.yaml]
    valuesFrom: [{kind: Secret, name: values, key: values.yaml, optional: true}]
    values: {replicas: 2}
    skipCRDs: true
    secretRef: {name: charts}
  decryption: {secretRef: {name: sops}}
  verify: {secretRef: {name: authors}}
  substitution: {variables: {region: north}, from: [{kind: ConfigMap, name: cluster, optional: true}]}
status:
  observedGeneration: 1
  conditions: [{type: Ready, status: "False", reason: Held, message: held, observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}]
  revision: "1111111111111111111111111111111111111111"
  accepted: {url: "https://example.com/infra.git", ref: main, revision: "2222222222222222222222222222222222222222", generation: 1}
  plan: {formatVersion: 1, id: 3f9c2a71d04e85b6, verdict: held}
  unhealthy: [{object: {group: apps, kind: Deployment, namespace: shop, name: web}, status: Degraded, reason: Stuck, message: stuck}]
  history: [{time: "2026-01-01T00:00:00Z", revision: "1111111111111111111111111111111111111111", outcome: Synced, changes: 1, drift: true, approvedBy: admin, message: done}]
