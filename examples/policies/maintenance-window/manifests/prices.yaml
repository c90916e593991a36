apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
data:
  currency: EUR
