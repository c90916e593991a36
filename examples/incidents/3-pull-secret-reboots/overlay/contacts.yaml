apiVersion: v1
kind: ConfigMap
metadata:
  name: registry-contacts
  namespace: default
data:
  owner: platform@example.com
