# Try: gitopsctl create --from examples/controller/flux.yaml --export
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: flux-system}
spec:
  url: ssh://git@git.example.com/platform/fleet.git
  ref: {branch: main}
  interval: 2m
  secretRef: {name: fleet-key}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: infra, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./infra
  interval: 10m
  prune: true
  decryption: {provider: sops, secretRef: {name: sops-age}}
  postBuild:
    substitute: {region: north}
    substituteFrom: [{kind: ConfigMap, name: cluster-vars, optional: true}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./apps
  interval: 10m
  prune: false
  force: true
  dependsOn: [{name: infra}]
  images: [{name: web, newTag: "1.2"}]
