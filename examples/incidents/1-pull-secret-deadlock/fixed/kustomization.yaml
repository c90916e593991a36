# The rotation, with the fix that its forecast suggests. Put the budget back once the pool is updated.
resources:
  - ../rotation
patches:
  - target: {kind: PodDisruptionBudget, name: search}
    patch: |
      - {op: replace, path: /spec/minAvailable, value: 0}
