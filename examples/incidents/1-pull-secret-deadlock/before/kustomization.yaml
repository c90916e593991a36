resources:
  - budget.yaml
  - search.yaml
