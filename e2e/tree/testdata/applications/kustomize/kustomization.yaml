resources: [web.yaml]
namePrefix: own-
images:
  - {name: web, newName: own/web, newTag: "1"}
  - {name: sidecar, newName: own/sidecar}
