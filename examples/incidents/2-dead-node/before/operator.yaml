apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingress-operator
spec:
  selector:
    matchLabels: {app: ingress-operator}
  template:
    metadata:
      labels: {app: ingress-operator}
    spec:
      containers:
        - name: operator
          image: registry.example.com/ingress-operator:1.0
      tolerations:
        - {operator: Exists}
