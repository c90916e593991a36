apiVersion: v2
name: shop
version: 0.1.0
appVersion: 1.0.0
kubeVersion: ">=1.30.0-0"
dependencies:
  - name: cache
    version: 0.1.0
    condition: cache.enabled
