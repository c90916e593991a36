# Try: gitopsctl create --from examples/controller/argocd.yaml --export
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: chart
    helm:
      valueFiles: [prod.yaml]
      values: |
        image: {name: web}
      parameters:
        - {name: image.tag, value: "12", forceString: true}
        - {name: hosts, value: "a,b"}
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true, Replace=true]
  ignoreDifferences:
    - {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: cache, namespace: argocd}
spec:
  project: default
  source: {repoURL: registry.example.com/charts, chart: redis, targetRevision: 20.1.3}
  destination: {name: in-cluster, namespace: shop}
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-repositories
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: repo-creds}
stringData: {url: "https://git.example.com/shop", username: robot, password: made-up}
