replicas: 1
greeting: hello
cache:
  enabled: false
