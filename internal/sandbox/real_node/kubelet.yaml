apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$SOCKET
featureGates: {KubeletInUserNamespace: true}
authentication:
  x509: {clientCAFile: $DIR/ca.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
resolvConf: ""
volumePluginDir: $DIR/volume-plugins
# The node shares the machine's disk, which may be nearly full for reasons of its own.
evictionHard: {memory.available: 50Mi}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
registryPullQPS: 0
