apiVersion: apps/v1
kind: Deployment
metadata: {name: $NAME, namespace: gitops-system}
spec:
  replicas: 2
  selector:
    matchLabels: &pods {app.kubernetes.io/name: gitopsctl, app.kubernetes.io/instance: $NAME}
  template:
    metadata:
      labels: *pods
    spec:
      serviceAccountName: gitopsctl-controller
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *pods}
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      containers:
        - name: controller
          image: $IMAGE
          args:
            - controller
            - --shard=$SHARD
            - --metrics-address=:8080
            - --probe-address=:8081
            - --webhook-address=:9292
            - --render-memory=1Gi
          env:
            - {name: XDG_CACHE_HOME, value: /tmp/cache}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: probes, containerPort: 8081, protocol: TCP}
            - {name: webhook, containerPort: 9292, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # 2Gi for the controller, and --render-memory for each of up to six render workers.
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: $NAME, namespace: gitops-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: gitopsctl, app.kubernetes.io/instance: $NAME}
---
# Any replica of any shard takes a webhook, and passes it on through the GitSync.
apiVersion: v1
kind: Service
metadata: {name: gitopsctl-webhook, namespace: gitops-system}
spec:
  selector: {app.kubernetes.io/name: gitopsctl}
  ports:
    - {name: webhook, port: 80, targetPort: webhook, protocol: TCP}
