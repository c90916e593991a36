source: {kind: Service, fieldPath: spec.ports.0.port}
targets:
  - select: {kind: Widget}
    fieldPaths: [spec.port, spec.created]
    options: {create: true}
