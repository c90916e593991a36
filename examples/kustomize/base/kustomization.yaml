apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - web.yaml
configMapGenerator:
  - name: web
    envs: [web.env]
labels:
  - pairs: {app: web}
    includeSelectors: true
