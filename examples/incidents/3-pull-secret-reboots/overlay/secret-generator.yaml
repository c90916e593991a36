apiVersion: viaduct.ai/v1
kind: ksops
metadata:
  name: secret-generator
files:
- pull-secret.enc.yaml
