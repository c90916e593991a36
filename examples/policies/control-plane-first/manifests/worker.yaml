apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: network-worker
spec:
  selector:
    matchLabels: {app: network-worker}
  template:
    metadata:
      labels: {app: network-worker}
    spec:
      nodeSelector:
        node-role.kubernetes.io/worker: ""
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: example.com/network-worker:2.0
