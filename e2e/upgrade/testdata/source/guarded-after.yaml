apiVersion: v1
kind: ConfigMap
metadata: {name: guarded}
data: {version: after}
---
apiVersion: v1
kind: Secret
metadata: {name: guarded}
stringData: {token: sample-token-after}
