apiVersion: gitopsctl.io/v1alpha1
kind: Approval
metadata: {name: infra-x7k2p, namespace: gitops-system}
spec: {gitSync: infra, plan: 3f9c2a71d04e85b6, approver: admin, reason: change window, expiresAt: "2026-01-01T01:00:00Z"}
status: {usedAt: "2026-01-01T00:00:00Z", revision: "2222222222222222222222222222222222222222"}
