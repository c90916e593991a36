# Each set shows its parameters in annotations.
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: list, namespace: argocd}
spec:
  generators:
    - list:
        elements: [{name: a, values: {size: big}}, {name: b}, {name: c}]
      selector: {matchExpressions: [{key: name, operator: NotIn, values: [c]}]}
    - list:
        elements: [{name: own}]
        template: {metadata: {labels: {from: generator}}, spec: {project: "", destination: {namespace: "ns-{{name}}"}}}
  template:
    metadata:
      name: 'list-{{ name }}'
      annotations:
        size: '{{values.size}}'
        unknown: '{{nothing}}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
  syncPolicy: {preserveResourcesOnDeletion: true}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: list-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{name: Big_Shop, auto: true, tags: [x, z], replicas: 3}]
        elementsYaml: "[{name: from yaml, auto: false, tags: [q], replicas: 1}]"
  template:
    metadata:
      name: 'list-go-{{ normalize .name }}'
      annotations:
        tags: '{{ join "," .tags | upper }}'
        slug: '{{ .name | slugify 5 false }}'
        yaml: '{{ toYaml .tags }}'
        missing: '{{ .nothing }}'
        key-{{ .replicas }}: 'x'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
  templatePatch: |
    spec:
      project: ignored
      {{- if .auto }}
      syncPolicy: {automated: {prune: true}}
      revisionHistoryLimit: {{ .replicas }}
      {{- end }}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: clusters, namespace: argocd}
spec:
  generators:
    - clusters: {values: {url: "{{server}}/x"}}
  template:
    metadata:
      name: 'clusters-{{nameNormalized}}'
      annotations:
        name: '{{name}}'
        region: '{{metadata.labels.region}}'
        owner: '{{metadata.annotations.owner}}'
        url: '{{values.url}}'
    spec:
      project: default
      destination: {server: "{{server}}"}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: clusters-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - clusters: {selector: {matchLabels: {env: prod}}, values: {where: "{{ .metadata.labels.region }}"}}
  template:
    metadata:
      name: 'clusters-go-{{ .nameNormalized }}'
      annotations:
        where: '{{ .values.where }}'
        absent: 'x{{ index .metadata.labels "absent" }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
  goTemplateOptions: [missingkey=error]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: flat, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - clusters: {selector: {matchLabels: {env: staging}}, flatList: true}
  template:
    metadata:
      name: 'flat-all'
      annotations:
        names: '{{ range .clusters }}{{ .name }};{{ end }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: directories, namespace: argocd}
spec:
  generators:
    - git: {repoURL: REPO_URL, revision: HEAD, directories: [{path: "apps/*"}, {path: "apps/old*", exclude: true}]}
  template:
    metadata:
      name: 'directories-{{path.basenameNormalized}}'
      annotations:
        all: '{{path}} {{path.basename}} {{path[0]}} {{path[1]}}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: directories-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - git: {repoURL: REPO_URL, revision: HEAD, directories: [{path: "apps/*"}, {path: "apps/old*", exclude: true}], pathParamPrefix: app, values: {base: "{{ .app.path.basename }}"}}
  template:
    metadata:
      name: 'directories-go-{{ .app.path.basenameNormalized }}'
      annotations:
        all: '{{ .app.path.path }} {{ index .app.path.segments 1 }} {{ .values.base }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: files, namespace: argocd}
spec:
  generators:
    - git: {repoURL: REPO_URL, revision: HEAD, files: [{path: "config/*.yaml"}, {path: "config/**/*.json"}, {path: "config/skip/*", exclude: true}]}
  template:
    metadata:
      name: 'files-{{id}}'
      annotations:
        all: '{{path}} {{path.filename}} {{path.filenameNormalized}} {{path.basename}} {{db.port}} {{db.hosts.1}} {{db.tls}}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: files-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - git: {repoURL: REPO_URL, revision: HEAD, files: [{path: "config/*.yaml"}, {path: "config/**/*.json"}, {path: "config/skip/*", exclude: true}]}
  template:
    metadata:
      name: 'files-go-{{ .id }}'
      annotations:
        all: '{{ .path.path }} {{ .path.filename }} {{ toJson .db }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: matrix, namespace: argocd}
spec:
  generators:
    - matrix:
        generators:
          - git: {repoURL: REPO_URL, revision: HEAD, files: [{path: "config/prod/*.json"}]}
          - clusters: {selector: {matchLabels: {env: "{{path.basename}}"}}}
  template:
    metadata:
      name: 'matrix-{{id}}-{{nameNormalized}}'
      annotations:
        server: '{{server}}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: matrix-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - list: {elements: [{a: "1", shared: {x: first}, items: [{b: p}, {b: q}]}, {a: "2", items: [{b: r, shared: {x: second, z: second}}], shared: {x: first}}]}
          - list: {elementsYaml: "{{ toJson .items }}"}
  template:
    metadata:
      name: 'matrix-go-{{ .a }}-{{ .b }}'
      annotations:
        shared: '{{ toJson .shared }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: merge, namespace: argocd}
spec:
  generators:
    - merge:
        mergeKeys: [name]
        generators:
          - clusters: {values: {size: small}}
          - clusters: {selector: {matchLabels: {env: prod}}, values: {size: big}}
          - list: {elements: [{name: prod-west, values.size: huge}, {name: nowhere, values.size: none}]}
  template:
    metadata:
      name: 'merge-{{nameNormalized}}'
      annotations:
        size: '{{values.size}}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: merge-go, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - merge:
        mergeKeys: [a, b]
        generators:
          - matrix:
              generators:
                - list: {elements: [{a: "1", values: {keep: base, size: small}}, {a: "2", values: {}}]}
                - list: {elements: [{b: p}, {b: q}]}
          - list: {elements: [{a: "1", b: q, values: {size: big}}]}
  template:
    metadata:
      name: 'merge-go-{{ .a }}-{{ .b }}'
      annotations:
        values: '{{ toJson .values }}'
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      source: {repoURL: REPO_URL, path: apps/web}
