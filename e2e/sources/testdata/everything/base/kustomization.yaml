resources: [web.yaml]
configMapGenerator:
  - name: settings
    env: app.env
