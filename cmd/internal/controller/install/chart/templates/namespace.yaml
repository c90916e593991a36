apiVersion: v1
kind: Namespace
metadata:
  name: gitops-system
  # The namespace also holds inventories and credentials, so removing the controller must not delete it.
  annotations: {helm.sh/resource-policy: keep}
  labels:
    app.kubernetes.io/name: gitopsctl
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
