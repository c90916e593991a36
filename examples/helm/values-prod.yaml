replicas: 3
cache:
  enabled: true
  megabytes: 256
