# For the Prometheus Operator. The groups also work as a plain rule file.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: gitopsctl, namespace: gitops-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gitopsctl}
  podMetricsEndpoints: [{port: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: gitopsctl, namespace: gitops-system}
spec:
  groups:
    - name: gitopsctl
      rules:
        - alert: GitSyncNotSynced
          expr: max by (gitsync_namespace, gitsync) (gitopsctl_gitsync_state{reason!~"Synced|Suspended|Held|Waiting"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Run: gitopsctl status {{ $labels.gitsync_namespace }}/{{ $labels.gitsync }}"
        - alert: GitSyncAwaitsApproval
          expr: max by (gitsync_namespace, gitsync) (gitopsctl_gitsync_state{reason="Held"})
          for: 5m
          labels: {severity: info}
          annotations:
            summary: "A plan is held. Run: gitopsctl status {{ $labels.gitsync_namespace }}/{{ $labels.gitsync }}"
        - alert: GitSyncLeftSuspended
          expr: max by (gitsync_namespace, gitsync) (gitopsctl_gitsync_state{reason="Suspended"})
          for: 24h
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.gitsync_namespace }}/{{ $labels.gitsync }} has been suspended for a day"
        - alert: GitSyncKeepsDrifting
          expr: sum by (gitsync_namespace, gitsync) (increase(gitopsctl_drift_repairs_total[1h])) > 10
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "Something keeps changing the objects of {{ $labels.gitsync_namespace }}/{{ $labels.gitsync }}; see its Events"
        - alert: GitopsctlPoliciesBroken
          expr: max(gitopsctl_policies_broken) == 1
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: The controller's policies do not load, so no change goes ahead; its log says why
        - alert: GitopsctlHasNoLeader
          expr: |
            max by (name) (leader_election_master_status{name=~"gitopsctl-controller.*"}) == 0
            or absent(leader_election_master_status{name="gitopsctl-controller"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "No controller holds Lease {{ $labels.name }}, so nothing is synced"
