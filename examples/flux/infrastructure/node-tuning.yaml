apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: node-tuning
  namespace: flux-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/flux/charts/node-tuning
      sourceRef: {kind: GitRepository, name: flux-system}
  values:
    hugePages: 512
