# A made-up OpenShift 4.6 cluster, in the shape of `kubectl get -o yaml` and cut
# down to the fields that a plan reads. `gitopsctl snapshot` saves a real one.
apiVersion: v1
kind: List
items:
  - apiVersion: config.openshift.io/v1
    kind: ClusterVersion
    metadata: {name: version}
    status:
      desired: {version: 4.6.17}
      history: [{state: Completed, version: 4.6.17}]

  - apiVersion: v1
    kind: Secret
    metadata: {name: pull-secret, namespace: openshift-config}
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: eyJhdXRocyI6eyJyZWdpc3RyeS5leGFtcGxlLmNvbSI6eyJ1c2VybmFtZSI6InJvYm90IiwicGFzc3dvcmQiOiJvbGQtZXhhbXBsZS10b2tlbiJ9fX0=

  - apiVersion: machineconfiguration.openshift.io/v1
    kind: MachineConfigPool
    metadata: {name: worker}
    spec:
      configuration: {name: rendered-worker-1}
      machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: worker}}
      nodeSelector: {matchLabels: {node-role.kubernetes.io/worker: ""}}
    status:
      configuration: {name: rendered-worker-1}
      machineCount: 3
      readyMachineCount: 3
      updatedMachineCount: 3

  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-1
      labels: {kubernetes.io/hostname: worker-1, node-role.kubernetes.io/worker: ""}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]

  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-2
      labels: {kubernetes.io/hostname: worker-2, node-role.kubernetes.io/worker: ""}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]

  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-3
      labels: {kubernetes.io/hostname: worker-3, node-role.kubernetes.io/worker: ""}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]

  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: search, namespace: shop, uid: search}
    spec:
      replicas: 1
      selector: {matchLabels: {app: search}}
      template:
        metadata: {labels: {app: search}}
        spec:
          containers: [{name: search, image: "registry.example.com/search:2.1"}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: search-0
      namespace: shop
      labels: {app: search}
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: search, uid: search, controller: true}]
    spec:
      nodeName: worker-2
      containers: [{name: search, image: "registry.example.com/search:2.1"}]
    status:
      phase: Running
      conditions: [{type: Ready, status: "True"}]

  - apiVersion: policy/v1beta1
    kind: PodDisruptionBudget
    metadata: {name: search, namespace: shop}
    spec:
      minAvailable: 1
      selector: {matchLabels: {app: search}}
    status: {currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0, expectedPods: 1}

  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.apps}
    spec: {group: apps, version: v1}
