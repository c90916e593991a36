apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {version: 1.10, enabled: true}
spec:
  replicas: 1
  paused: true
  template:
    spec:
      containers:
        - name: web
          args: ["--peer=$(SERVICE)", yes, "0744", "<é>"]
          envFrom: [{secretRef: {name: token}}]
        - name: sidecar
      volumes:
        - name: settings
          configMap: {name: settings, defaultMode: 0744}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports: [{port: 80}]
