apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitsyncs.gitopsctl.io
spec:
  group: gitopsctl.io
  scope: Namespaced
  names: {kind: GitSync, listKind: GitSyncList, plural: gitsyncs, singular: gitsync, categories: [gitopsctl]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Revision, type: string, jsonPath: .status.revision, priority: 1}
        - {name: URL, type: string, jsonPath: .spec.source.url, priority: 1}
      schema:
        openAPIV3Schema:
          description: A GitSync keeps a unit of objects in step with a path in a repository.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: size(self.metadata.name) <= 63, message: "the name becomes a label's value, so it is at most 63 characters"}
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [source]
              properties:
                source:
                  type: object
                  required: [url]
                  properties:
                    url:
                      description: A git repository, or with helm.chart a chart repository, or an oci:// chart.
                      type: string
                      maxLength: 2048
                      x-kubernetes-validations:
                        - rule: "self.matches('^((https?|ssh|git|oci)://[^/ ]|[A-Za-z0-9_.-]+@[A-Za-z0-9_.-]+:)')"
                          message: must be an https, http, ssh, git or oci URL, or USER@HOST:PATH; local paths and file URLs are not allowed
                        - rule: "!self.matches('^(https?://[^/]*@|[a-z]+://[^/]*:[^/]*@)') || self.matches('^https://[^/:@]+@dev[.]azure[.]com/')"
                          message: must hold no credentials; put them in the Secret that secretRef names
                    ref:
                      description: A branch, tag, commit or semver range of tags; the default branch if empty. For a packaged chart, its version.
                      type: string
                      maxLength: 256
                    path:
                      description: The folder or file to render; the whole repository if empty.
                      type: string
                      maxLength: 1024
                      x-kubernetes-validations:
                        - {rule: "!self.matches('(^|/)[.][.](/|$)')", message: must stay inside the repository}
                    secretRef: &secretRef
                      description: A Secret in this namespace.
                      type: object
                      required: [name]
                      properties:
                        name: &name {type: string, maxLength: 253, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'}
                    proxySecretRef:
                      <<: *secretRef
                      description: A Secret with a proxy's address, and perhaps its username and password.
                interval:
                  description: How often git is asked for new commits.
                  type: string
                  default: 1m
                  maxLength: 32
                  x-kubernetes-validations: &duration
                    - {rule: "self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')", message: "must be a duration of at least 1s, such as 30s or 5m"}
                timeout:
                  description: How long a sync waits for health before it reports the unit as unhealthy.
                  type: string
                  default: 5m
                  maxLength: 32
                  x-kubernetes-validations: *duration
                serviceAccountName:
                  <<: *name
                  description: The account in this namespace that reads and writes the objects.
                  default: default
                approval:
                  description: WhenHeld asks for an Approval when a policy holds a plan, and Always for every change.
                  type: string
                  enum: [WhenHeld, Always]
                  default: WhenHeld
                prune: {type: boolean, default: true, description: Whether objects that leave the source are deleted.}
                deletionPolicy:
                  description: What becomes of the objects when this GitSync is deleted.
                  type: string
                  enum: [Orphan, Delete]
                  default: Orphan
                suspend: {type: boolean, description: Stops all syncing and drift repair.}
                dependsOn:
                  description: GitSyncs that must be Ready before a new commit or spec is applied.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: *name
                      namespace: &namespace {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                targetNamespace:
                  <<: *namespace
                  description: Replaces the namespace of every object.
                defaultNamespace:
                  <<: *namespace
                  description: Where objects that name no namespace go; this namespace if empty, or "default" in gitops-system.
                ignore:
                  description: Fields that other controllers own. An empty group, kind, namespace or name matches any.
                  type: array
                  items:
                    type: object
                    required: [paths]
                    properties:
                      group: {type: string}
                      kind: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      paths:
                        description: JSON pointers, such as /spec/replicas.
                        type: array
                        minItems: 1
                        items: {type: string, pattern: ^/.}
                helm:
                  description: Settings for a chart. Values are merged from valuesFiles, then valuesFrom, then values.
                  type: object
                  properties:
                    chart: {type: string, description: The chart's name in the chart repository at source.url.}
                    releaseName: {type: string, maxLength: 53, description: The chart's name if empty.}
                    valuesFiles: {type: array, items: {type: string}, description: "Files in the source, relative to the chart."}
                    valuesFrom:
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [kind, name]
                        properties:
                          kind: &dataKind {type: string, enum: [ConfigMap, Secret]}
                          name: *name
                          key: {type: string, default: values.yaml}
                          optional: {type: boolean}
                    values: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    skipCRDs: {type: boolean}
                    secretRef: *secretRef
                decryption:
                  description: A Secret of age or PGP private keys for SOPS.
                  type: object
                  required: [secretRef]
                  properties: {secretRef: *secretRef}
                verify:
                  description: A Secret of PGP or SSH public keys, one of which must have signed the commit.
                  type: object
                  required: [secretRef]
                  properties: {secretRef: *secretRef}
                substitution:
                  description: Values for ${name} in the rendered objects. Variables win over from, and later entries over earlier.
                  type: object
                  properties:
                    variables: {type: object, additionalProperties: {type: string}}
                    from:
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [kind, name]
                        properties:
                          kind: *dataKind
                          name: *name
                          optional: {type: boolean}
            status:
              type: object
              # A GitSync that no controller has seen is not yet current.
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                revision: {type: string, description: The last commit that was applied in full and found healthy.}
                accepted:
                  description: The newest commit that rendered and was not denied. It is enforced while git is unreachable.
                  type: object
                  properties:
                    url: {type: string}
                    ref: {type: string}
                    revision: {type: string}
                    generation: {type: integer, format: int64}
                plan:
                  description: The plan, as gitopsctl plan -o json prints it, while some of it is stopped or has failed.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                unhealthy:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                history:
                  description: The last ten syncs, newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      time: {type: string, format: date-time}
                      revision: {type: string}
                      outcome: {type: string}
                      changes: {type: integer}
                      drift: {type: boolean}
                      approvedBy: {type: string}
                      message: {type: string}
