apiVersion: apps/v1
kind: Deployment
metadata:
  name: console-operator
spec:
  selector:
    matchLabels: {app: console-operator}
  template:
    metadata:
      labels: {app: console-operator}
    spec:
      containers:
        - name: operator
          image: registry.example.com/console-operator:1.0
