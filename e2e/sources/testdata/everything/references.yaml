nameReference:
  - kind: ConfigMap
    fieldSpecs: [{kind: Widget, path: spec/settings}]
