# The controller's image. The default is the image of the chart's release.
image: ""

# The shard that this Deployment takes. The default takes the GitSyncs that name none.
shard: ""

# More flags for the controller, such as --cluster-name=prod. A later flag wins over an earlier one.
extraArgs: []

resources:
  requests: {cpu: 100m, memory: 256Mi}
  # 2Gi for the controller, and --render-memory for each of up to six render workers.
  limits: {memory: 8Gi}
