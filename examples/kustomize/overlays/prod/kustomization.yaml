apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prod
resources:
  - namespace.yaml
  - ../../base
components:
  - ../../components/resilient
images:
  - name: registry.example.com/web
    newTag: 1.0.0
configMapGenerator:
  - name: web
    behavior: merge
    literals: [LOG_LEVEL=warn]
patches:
  - path: requests.yaml
replacements:
  - source: {kind: Service, name: web}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=web].env.[name=SERVICE_NAME].value"]
