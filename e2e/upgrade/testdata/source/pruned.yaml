apiVersion: v1
kind: Secret
metadata: {name: pruned}
stringData: {token: sample-token}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: pruned, namespace: shop}
spec: {size: 2}
