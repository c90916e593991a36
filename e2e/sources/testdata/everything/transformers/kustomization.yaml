resources: [patch.yaml]
