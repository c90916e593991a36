apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning-agent
data:
  kernelArguments: nosmt
  logLevel: info
