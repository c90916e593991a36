apiVersion: builtin
kind: PatchTransformer
metadata:
  name: scale
  annotations: {config.kubernetes.io/local-config: "true"}
path: scale.yaml
target: {kind: Deployment}
