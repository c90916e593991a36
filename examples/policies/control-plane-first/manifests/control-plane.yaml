apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: network-control-plane
spec:
  selector:
    matchLabels: {app: network-control-plane}
  template:
    metadata:
      labels: {app: network-control-plane}
    spec:
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: example.com/network-control-plane:2.0
