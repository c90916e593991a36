nested: {order: shared}
