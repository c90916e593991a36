bases: [base]
resources: [list.yaml]
namespace: shop
namePrefix: p-
nameSuffix: -s
commonLabels: {team: a}
commonAnnotations: {owner: b}
buildMetadata: [originAnnotations]
configurations: [references.yaml]
generatorOptions:
  labels: {generated: "true"}
secretGenerator:
  - name: token
    literals: ['quoted="a=b"']
    files: [renamed=base/app.env]
    envs: [base/app.env]
patchesStrategicMerge:
  - |-
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      paused: null
      template:
        spec:
          containers:
            - {name: sidecar, $patch: delete}
patchesJson6902:
  - target: {group: apps, version: v1, kind: Deployment, name: web}
    patch: '[{"op": "add", "path": "/spec/minReadySeconds", "value": 5}]'
patches:
  - target: {kind: Widget}
    patch: |-
      - {op: add, path: /spec/patched, value: 1.5}
replacements:
  - path: replacement.yaml
vars:
  - name: SERVICE
    objref: {apiVersion: v1, kind: Service, name: web}
transformers:
  - transformers
generators:
  - |-
    apiVersion: builtin
    kind: ConfigMapGenerator
    metadata: {name: inline}
    files: [base/app.env]
