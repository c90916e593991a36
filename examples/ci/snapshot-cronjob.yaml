# Uploads a snapshot each hour, so that CI can plan without reaching the cluster.
# Set the gitopsctl image, apply this, and say where the file goes: any URL that
# takes an HTTP PUT, such as a generic package registry.
#
#   kubectl -n gitops-snapshot create secret generic upload \
#     --from-literal=url=https://files.example.com/snapshots/prod.json --from-literal=token=TOKEN
apiVersion: v1
kind: Namespace
metadata:
  name: gitops-snapshot
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: snapshot, namespace: gitops-snapshot}
---
# This account can list Secrets, though no value from one is written to the
# snapshot. Guard the namespace accordingly, or list fewer resources here: the
# snapshot records what it could not read, and a plan treats that as unknown.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gitops-snapshot}
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gitops-snapshot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gitops-snapshot}
subjects:
  - {kind: ServiceAccount, name: snapshot, namespace: gitops-snapshot}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: snapshot, namespace: gitops-snapshot}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 1800
      template:
        spec:
          serviceAccountName: snapshot
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532 # on OpenShift, leave this out
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - name: snapshot
              image: registry.example.com/gitopsctl:latest # built from the Dockerfile
              args: [snapshot, --file, /work/snapshot.json]
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: work, mountPath: /work}
          containers:
            - name: upload
              image: curlimages/curl:8.11.1
              command: [curl, --fail, --silent, --show-error, --retry, "3", --header, "Authorization: Bearer $(TOKEN)", --upload-file, /work/snapshot.json, $(URL)]
              env:
                - name: URL
                  valueFrom: {secretKeyRef: {name: upload, key: url}}
                - name: TOKEN
                  valueFrom: {secretKeyRef: {name: upload, key: token}}
              resources:
                requests: {cpu: 10m, memory: 16Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: work, mountPath: /work, readOnly: true}
          volumes:
            - {name: work, emptyDir: {}}
