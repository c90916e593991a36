apiVersion: apps/v1
kind: Deployment
metadata:
  name: dns-operator
spec:
  selector:
    matchLabels: {app: dns-operator}
  template:
    metadata:
      labels: {app: dns-operator}
    spec:
      containers:
        - name: operator
          image: registry.example.com/dns-operator:1.0
      tolerations:
        - operator: Exists
