apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: widget}
    spec: {settings: settings, port: 0, nothing: null}
