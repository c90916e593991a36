apiVersion: v1
kind: Secret
metadata:
  name: cluster-a
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod}
  annotations: {owner: team-a}
stringData: {name: edge, server: "https://127.0.0.1:1/a", config: "{}"}
