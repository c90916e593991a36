apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    # Only operators of the same version can read these settings, so they go first.
    argocd.argoproj.io/sync-wave: "1"
data:
  format: v1
