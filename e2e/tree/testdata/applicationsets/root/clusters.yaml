---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-a
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod, region: east}
  annotations: {owner: team-a}
stringData: {name: Prod_East, server: "https://127.0.0.1:1/a", config: "{}"}
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-b
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod, region: west}
  annotations: {owner: team-b}
stringData: {name: prod-west, server: "https://127.0.0.1:1/b", config: "{}"}
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-c
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, env: staging}
  annotations: {owner: team-c}
stringData: {name: staging, server: "https://127.0.0.1:1/c", config: "{}"}
