# Renders the chart beside it, and then changes what the chart has no value for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
helmCharts:
  - name: shop
    releaseName: shop
    namespace: default
    includeCRDs: true
    valuesFile: values-prod.yaml
    valuesInline:
      greeting: hello from Kustomize
commonAnnotations:
  example.com/owner: shop-team
