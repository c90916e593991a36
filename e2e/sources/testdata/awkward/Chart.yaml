apiVersion: v2
name: awkward
version: 1.0.0
dependencies:
  - {name: sub, version: 1.0.0, alias: one, import-values: [shared]}
  - {name: sub, version: 1.0.0, alias: two, tags: [extra]}
