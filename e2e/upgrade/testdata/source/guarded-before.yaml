apiVersion: v1
kind: ConfigMap
metadata: {name: guarded}
data: {version: before, dropped: x}
---
apiVersion: v1
kind: Secret
metadata: {name: guarded}
stringData: {token: sample-token-before}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: guarded-deleted}
