gone: default
exports: {shared: {imported: from-sub}}
