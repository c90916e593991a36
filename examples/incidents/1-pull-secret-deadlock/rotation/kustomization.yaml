resources:
  - ../before
  - pull-secret.yaml
