apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: infrastructure
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: argocd}
  syncPolicy:
    automated: {prune: true}
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: examples/argo/infrastructure
