id: dev
db: {port: 5432, hosts: [a, b], tls: true}
