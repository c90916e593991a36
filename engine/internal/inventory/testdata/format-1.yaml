apiVersion: v1
kind: ConfigMap
metadata:
  name: gitopsctl-unit-sample
  namespace: gitops-system
  labels: {gitopsctl.io/inventory: sample}
data:
  inventory.json: '{"formatVersion":1,"approvals":2,"admission":{"common":"c","kinds":{"Widget.example.com":"uid-3/1"}},"heldAtSize":12,"rollouts":[{"pool":"worker","causes":[{"group":"","kind":"Node","namespace":"","name":"worker-1"}],"since":"2026-01-02T03:04:05Z","from":"rendered-1","started":true}],"shards":["2d3b982e6d0d6333"]}'
binaryData:
  entries.json.gz: H4sIAAAAAAACA4WQTU4DMQyFr1J53S5g2W03CIleoGLhScwktBNHsaMKjebuxBmQoAh1Fb/Pvy+nGXh4J6ew38wwFq65RQDbDZxj8hYf2ZPphBNJRkffBQYsvnI5U9k9wNJgjb2pPQ00LQELGdJSqWlPElcAfi0gvJiS3n//nAOntzi+YP5zkwTOv+4qUZXSDgOhh+Xf6QOqCz9XPPNwd/gUx4JKt54f4cZjB1zVce+bQRS1iuWemnMNH1ZQCIXTam/KF9L+42294NjXuS9sPl4/AT8JHU+1AQAA
---
apiVersion: v1
kind: Secret
metadata:
  name: gitopsctl-unit-sample
  namespace: gitops-system
  labels: {gitopsctl.io/inventory: sample}
data:
  key: c2FtcGxlIGtleQ==
