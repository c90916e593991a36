apiVersion: v1
kind: Namespace
metadata: {name: catalog}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog, namespace: catalog}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: catalog}
  template:
    metadata:
      labels: {app: catalog}
    spec:
      serviceAccountName: catalog
      containers:
        - name: apiserver
          image: registry.example.com/catalog:v1
---
apiVersion: v1
kind: Service
metadata: {name: catalog, namespace: catalog}
spec:
  selector: {app: catalog}
  ports:
    - port: 8443
  # With this, the APIService is Available as soon as a pod answers, ready or not.
  publishNotReadyAddresses: true
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.servicecatalog.k8s.io}
spec:
  group: servicecatalog.k8s.io
  version: v1beta1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service: {namespace: catalog, name: catalog, port: 8443}
  # For the sandbox only. On a real cluster, give a caBundle.
  insecureSkipTLSVerify: true
