kustomize:
  namePrefix: override-
