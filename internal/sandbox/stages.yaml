# What kwok does in place of a kubelet. A pod starts at once, and ends well if
# its restartPolicy lets it end. These words, in an image name or in the pod
# annotation sandbox.gitopsctl.io/behavior, change that:
#
#   image-pull-error  stays Pending, in ImagePullBackOff
#   crash-loop        exits after half a second, and is restarted with a growing back-off. Like
#                     a real container, it is ready while it runs, unless it has a probe
#   never-ready       runs, and fails its readiness probe
#   job-fails         ends with exit code 1
#   job-never-ends    runs for ever
#
# The annotations sandbox.gitopsctl.io/start-after, run-for and stop-after take
# a duration such as "3s", and delay a pod's start, its end and its removal.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-start}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      phase: Running
      conditions:
      {{ range NodeConditions }}
      - type: {{ Quote .type }}
        status: {{ Quote .status }}
        reason: {{ Quote .reason }}
        message: {{ Quote .message }}
        lastHeartbeatTime: {{ Quote Now }}
        lastTransitionTime: {{ Quote Now }}
      {{ end }}
      addresses: [{type: InternalIP, address: {{ Quote NodeIP }}}]
      {{ if not .status.allocatable }}
      allocatable: {cpu: "64", memory: 256Gi, pods: "250"}
      capacity: {cpu: "64", memory: 256Gi, pods: "250"}
      {{ end }}
      nodeInfo:
        architecture: {{ or .status.nodeInfo.architecture "amd64" | Quote }}
        operatingSystem: {{ or .status.nodeInfo.operatingSystem "linux" | Quote }}
        kubeletVersion: {{ or .status.nodeInfo.kubeletVersion "kwok" | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.startTime, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["sandbox.gitopsctl.io/start-after"]'}
  next:
    statusTemplate: |
      {{ $now := Quote Now }}
      {{ $asked := dig "metadata" "annotations" "sandbox.gitopsctl.io/behavior" "" . }}
      {{ $all := $asked }}{{ range .spec.containers }}{{ $all = print $all " " .image }}{{ end }}
      {{ $probed := false }}{{ range .spec.containers }}{{ if or .readinessProbe .startupProbe }}{{ $probed = true }}{{ end }}{{ end }}
      {{ $unready := ternary "image-pull-error|never-ready|crash-loop" "image-pull-error|never-ready" $probed }}
      {{ $ready := ternary "False" "True" (regexMatch $unready $all) | Quote }}
      phase: {{ ternary "Pending" "Running" (contains "image-pull-error" $all) }}
      startTime: {{ $now }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      podIP: {{ PodIPWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
      - {type: ContainersReady, status: {{ $ready }}, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: {{ $ready }}, lastTransitionTime: {{ $now }}}
      initContainerStatuses:
      {{ range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: true
        {{ if eq (or .restartPolicy "") "Always" }}
        state: {running: {startedAt: {{ $now }}}}
        {{ else }}
        state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}}
        {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      {{ $behavior := print $asked " " .image }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        {{ if contains "image-pull-error" $behavior }}
        ready: false
        state: {waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q" .image | Quote }}}}
        {{ else }}
        ready: {{ not (regexMatch $unready $behavior) }}
        started: true
        state: {running: {startedAt: {{ $now }}}}
        {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-crash}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - key: '(.metadata.annotations["sandbox.gitopsctl.io/behavior"] // "") as $asked | any(.status.containerStatuses[]?; .state.running and ($asked + .image | test("crash-loop")))'
      operator: In
      values: ["true"]
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["sandbox.gitopsctl.io/run-for"]'}
  next:
    statusTemplate: |
      {{ $now := Quote Now }}
      {{ $asked := dig "metadata" "annotations" "sandbox.gitopsctl.io/behavior" "" . }}
      conditions:
      - {type: ContainersReady, status: "False", lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{ range .status.containerStatuses }}
      {{ if contains "crash-loop" (print $asked .image) }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: false
        restartCount: {{ .restartCount }}
        state: {waiting: {reason: CrashLoopBackOff, message: {{ printf "back-off restarting failed container=%s" .name | Quote }}}}
        lastState: {terminated: {exitCode: 1, reason: Error, startedAt: {{ Quote .state.running.startedAt }}, finishedAt: {{ $now }}}}
      {{ else }}
      - {{ toJson . }}
      {{ end }}
      {{ end }}
---
# As on a real kubelet, the first restart is at once, and the back-off then doubles from 10 s to 5 min.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-restart}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: '.status.containerStatuses[]?.state.waiting.reason', operator: In, values: [CrashLoopBackOff]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '[.status.containerStatuses[].restartCount] | max | ["500ms", "10s", "20s", "40s", "80s", "160s"][.] // "300s"'}
  next:
    statusTemplate: |
      {{ $now := Quote Now }}
      {{ $probed := false }}{{ range .spec.containers }}{{ if or .readinessProbe .startupProbe }}{{ $probed = true }}{{ end }}{{ end }}
      {{ if not $probed }}
      conditions:
      - {type: ContainersReady, status: "True", lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "True", lastTransitionTime: {{ $now }}}
      {{ end }}
      containerStatuses:
      {{ range .status.containerStatuses }}
      {{ if .state.waiting }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: {{ not $probed }}
        restartCount: {{ add1 (print .restartCount) }}
        state: {running: {startedAt: {{ $now }}}}
        lastState: {{ toJson .lastState }}
      {{ else }}
      - {{ toJson . }}
      {{ end }}
      {{ end }}
---
# The node controller marks the pods of a silent node unready. A kubelet that comes back undoes that.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-recover}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: '.status.conditions.[] | select(.type == "ContainersReady") | .status', operator: In, values: ["True"]}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: In, values: ["False"]}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "True", lastTransitionTime: {{ Quote Now }}}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-end}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: .spec.restartPolicy, operator: In, values: [Never, OnFailure]}
    - key: '[.metadata.annotations["sandbox.gitopsctl.io/behavior"] // "", .spec.containers[].image] | join(" ") | test("job-never-ends|crash-loop|never-ready")'
      operator: In
      values: ["false"]
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["sandbox.gitopsctl.io/run-for"]'}
  next:
    statusTemplate: |
      {{ $now := Quote Now }}
      {{ $all := dig "metadata" "annotations" "sandbox.gitopsctl.io/behavior" "" . }}
      {{ range .spec.containers }}{{ $all = print $all " " .image }}{{ end }}
      {{ $fails := contains "job-fails" $all }}
      phase: {{ ternary "Failed" "Succeeded" $fails }}
      conditions:
      - {type: ContainersReady, status: "False", reason: {{ ternary "PodFailed" "PodCompleted" $fails }}, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", reason: {{ ternary "PodFailed" "PodCompleted" $fails }}, lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: false
        started: false
        state:
          terminated:
            exitCode: {{ ternary 1 0 $fails }}
            reason: {{ ternary "Error" "Completed" $fails }}
            startedAt: {{ Quote $.status.startTime }}
            finishedAt: {{ $now }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["sandbox.gitopsctl.io/stop-after"]'}
  next: {delete: true}
