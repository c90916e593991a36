apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- contacts.yaml
generators:
- secret-generator.yaml
