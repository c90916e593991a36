nested: {prod: 1, order: prod}
