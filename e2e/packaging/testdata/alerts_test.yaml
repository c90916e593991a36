# For promtool test rules. Each alert fires once its condition has lasted, and not before.
rule_files: [rules.yaml]
tests:
  - name: states of GitSyncs
    interval: 1m
    input_series:
      # A unit that goes from one bad state to another has still not been synced.
      - {series: 'gitopsctl_gitsync_state{gitsync_namespace="shop", gitsync="web", reason="Progressing"}', values: 1x8 stale}
      - {series: 'gitopsctl_gitsync_state{gitsync_namespace="shop", gitsync="web", reason="Unhealthy"}', values: _x9 1x30}
      - {series: 'gitopsctl_gitsync_state{gitsync_namespace="shop", gitsync="nodes", reason="Held"}', values: 1x40}
      - {series: 'gitopsctl_gitsync_state{gitsync_namespace="shop", gitsync="old", reason="Suspended"}', values: 1x1500}
      - {series: 'gitopsctl_gitsync_state{gitsync_namespace="shop", gitsync="db", reason="Synced"}', values: 1x1500}
    alert_rule_test:
      - {alertname: GitSyncNotSynced, eval_time: 14m}
      - alertname: GitSyncNotSynced
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, gitsync_namespace: shop, gitsync: web}
            exp_annotations: {summary: "Run: gitopsctl status shop/web"}
      - {alertname: GitSyncAwaitsApproval, eval_time: 4m}
      - alertname: GitSyncAwaitsApproval
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: info, gitsync_namespace: shop, gitsync: nodes}
            exp_annotations: {summary: "A plan is held. Run: gitopsctl status shop/nodes"}
      - {alertname: GitSyncLeftSuspended, eval_time: 23h}
      - alertname: GitSyncLeftSuspended
        eval_time: 24h1m
        exp_alerts:
          - exp_labels: {severity: info, gitsync_namespace: shop, gitsync: old}
            exp_annotations: {summary: shop/old has been suspended for a day}
  - name: drift
    interval: 1m
    input_series:
      - {series: 'gitopsctl_drift_repairs_total{gitsync_namespace="shop", gitsync="fought-over"}', values: 0+1x100}
      - {series: 'gitopsctl_drift_repairs_total{gitsync_namespace="shop", gitsync="edited-once"}', values: 0 3x100}
    alert_rule_test:
      - {alertname: GitSyncKeepsDrifting, eval_time: 1h}
      - alertname: GitSyncKeepsDrifting
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, gitsync_namespace: shop, gitsync: fought-over}
            exp_annotations: {summary: Something keeps changing the objects of shop/fought-over; see its Events}
  - name: the controller
    interval: 1m
    input_series:
      - {series: gitopsctl_policies_broken, values: 0x9 1x10}
      # The leader changes at 10m, there is none from 20m, and there are no pods from 30m.
      - {series: 'leader_election_master_status{name="gitopsctl-controller", pod="a"}', values: 1x9 0x19 stale}
      - {series: 'leader_election_master_status{name="gitopsctl-controller", pod="b"}', values: 0x9 1x9 0x9 stale}
    alert_rule_test:
      - {alertname: GitopsctlPoliciesBroken, eval_time: 11m}
      - alertname: GitopsctlPoliciesBroken
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The controller's policies do not load, so no change goes ahead; its log says why"}
      - {alertname: GitopsctlHasNoLeader, eval_time: 19m}
      - alertname: GitopsctlHasNoLeader
        eval_time: 26m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical, name: gitopsctl-controller}
            exp_annotations: {summary: "No controller holds Lease gitopsctl-controller, so nothing is synced"}
      - {alertname: GitopsctlHasNoLeader, eval_time: 40m, exp_alerts: *no-leader}
