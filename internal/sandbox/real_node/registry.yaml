version: 0.1
storage: {filesystem: {rootdirectory: $DIR/registry}}
http: {addr: "$REGISTRY"}
