apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {name: web}}
  template:
    metadata: {labels: {name: web}}
    spec: {containers: [{name: web, image: web}, {name: sidecar, image: sidecar}]}
