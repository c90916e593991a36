nested: {default: 1, order: default}
