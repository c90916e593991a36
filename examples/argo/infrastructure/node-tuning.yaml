apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: node-tuning
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: default}
  syncPolicy:
    automated: {prune: true}
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: examples/argo/charts/node-tuning
    helm:
      valuesObject:
        hugePages: 512
