apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-operator
spec:
  selector:
    matchLabels: {app: etcd-operator}
  template:
    metadata:
      labels: {app: etcd-operator}
    spec:
      containers:
        - name: operator
          image: registry.example.com/etcd-operator:v1
