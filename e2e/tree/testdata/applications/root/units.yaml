---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: flat, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: plain
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: filtered, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: plain
    directory: {recurse: true, include: "{*.yaml,*.json}", exclude: "skip/*"}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: jsonnet, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: jsonnet
    directory:
      jsonnet:
        libs: [lib]
        tlas: [{name: count, value: 1 + 1, code: true}]
        extVars: [{name: app, value: $ARGOCD_APP_NAME}]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: detected, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: kustomize
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: overridden, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: kustomize
    kustomize: {namePrefix: lost-, nameSuffix: -kept}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: edited, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: kustomize
    kustomize:
      namePrefix: a-
      namespace: elsewhere
      images: ["web=registry.invalid:5000/web:2", "sidecar:3"]
      replicas: [{name: web, count: "4"}]
      commonLabels: {app: $ARGOCD_APP_NAME}
      commonAnnotations: {path: $ARGOCD_APP_SOURCE_PATH}
      commonAnnotationsEnvsubst: true
      components: [../component, ../absent]
      ignoreMissingComponents: true
      patches:
        - target: {kind: Deployment}
          patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: labelled, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: kustomize
    kustomize: {commonLabels: {team: blue}, labelWithoutSelector: true, labelIncludeTemplates: true, images: ["web=*:5"]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: chart, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: chart
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: values, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  source:
    repoURL: REPO_URL
    path: chart
    helm:
      releaseName: named
      skipCrds: true
      valueFiles: [prod.yaml, /values/shared.yaml, absent.yaml]
      ignoreMissingValueFiles: true
      values: "ignored: true"
      valuesObject: {nested: {inline: 1}}
      parameters:
        - {name: number, value: "7"}
        - {name: text, value: "7", forceString: true}
        - {name: commas, value: "a,b"}
        - {name: list, value: "{a,b}"}
        - {name: app, value: $ARGOCD_APP_NAME in $ARGOCD_APP_NAMESPACE for $$5}
      fileParameters: [{name: file, path: prod.yaml}]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: several, namespace: argocd}
spec:
  project: default
  destination: {name: edge, namespace: shop}
  sources:
    - repoURL: REPO_URL
      path: chart
      helm: {valueFiles: [$shared/values/shared.yaml]}
    - {repoURL: REPO_URL, ref: shared}
    - {repoURL: REPO_URL, path: plain}
