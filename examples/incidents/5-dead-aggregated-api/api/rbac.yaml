apiVersion: v1
kind: ServiceAccount
metadata: {name: catalog, namespace: catalog}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: catalog}
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: catalog}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: catalog}
subjects:
  - {kind: ServiceAccount, name: catalog, namespace: catalog}
