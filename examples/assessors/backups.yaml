# As "kubectl get backups,backuppolicies -o yaml" might save them.
apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v1
    kind: Backup
    metadata: {name: orders, namespace: shop}
    spec: {copies: 2}
    status: {copies: 2}
  - apiVersion: example.com/v1
    kind: Backup
    metadata: {name: invoices, namespace: shop}
    spec: {copies: 3}
    status: {copies: 1}
  - apiVersion: example.com/v1
    kind: Backup
    metadata: {name: images, namespace: shop}
    spec: {copies: 2}
    status: {copies: 0, refusal: the bucket does not exist}
  - apiVersion: example.com/v1
    kind: BackupPolicy
    metadata: {name: nightly, namespace: shop}
