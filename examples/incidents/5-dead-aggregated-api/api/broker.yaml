apiVersion: servicecatalog.k8s.io/v1beta1
kind: ClusterServiceBroker
metadata: {name: databases}
spec:
  url: https://broker.example.com
