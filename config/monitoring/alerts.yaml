# Perch drains the nodes that it runs on, so its leader changes in the middle of a rollout. Each rule
# drops the pod's labels and looks three minutes back, so that a handover neither resolves nor restarts it.
#
# The annotation runbook is a place in Perch's manual. `perch install --runbook-url` makes a link of it.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: perch
  namespace: perch-system
spec:
  groups:
    - name: perch
      rules:
        # A wait with a known end is no trouble, and nor is one that a person chose or that another alert covers.
        - alert: PerchRolloutStuck
          expr: |
            max by (namespace, rollout) (max_over_time(perch_rollout_status{
              phase!~"Complete|Rejected|Halted|RolledBack",
              reason!~"AwaitingApproval|AwaitingTurn|AwaitingUpstream|ClusterUpgrading|Suspended|Unguarded"
            }[3m]))
            unless on (namespace, rollout) perch_rollout_wait_end_timestamp_seconds > time()
            unless on (namespace, rollout) changes(max by (namespace, rollout, pool) (perch_stage_updated_nodes)[5m:1m]) > 0
          for: 90m
          labels: {severity: warning}
          annotations:
            summary: A rollout makes no progress.
            description: Rollout {{ $labels.rollout }} has updated no node for 90 minutes. `perch status {{ $labels.rollout }}` says what it waits for.
            runbook: docs/runbook.md#stuck

        # The phase may be about another pool's rollout while a failed change by others waits for a person.
        - alert: PerchRolloutHalted
          expr: max by (namespace, rollout) (max_over_time(perch_rollout_status{phase="Halted", reason!="NodeLost"}[3m]) or max_over_time(perch_pool_change_failed[3m]))
          labels: {severity: critical}
          annotations:
            summary: A change failed where Perch must not undo it alone.
            description: Rollout {{ $labels.rollout }} has halted, and waits for a person. `perch status {{ $labels.rollout }}` says why, and how to go on.
            runbook: docs/runbook.md#halted

        - alert: PerchRolloutAwaitingApproval
          expr: max by (namespace, rollout) (max_over_time(perch_rollout_status{reason="AwaitingApproval"}[3m]))
          for: 15m
          labels: {severity: info}
          annotations:
            summary: A rollout waits for approval.
            description: Look at `perch status {{ $labels.rollout }}`, and then run `perch promote` or `perch abort`.
            runbook: docs/runbook.md#awaiting-approval

        # A rollback that a person asked for has the reason Pinned.
        - alert: PerchRolloutRolledBack
          expr: max by (namespace, rollout) (max_over_time(perch_rollout_status{phase="RolledBack", reason!="Pinned"}[3m]))
          labels: {severity: warning}
          annotations:
            summary: A change was rolled back, so the nodes do not run what Git says.
            description: Rollout {{ $labels.rollout }} went back to its last good set. `perch status {{ $labels.rollout }}` says why. Push a fix or a revert.
            runbook: docs/runbook.md#rolled-back

        - alert: PerchNodeLost
          expr: max by (namespace, rollout, pool, node) (max_over_time(perch_node_move{state="Lost"}[3m]))
          labels: {severity: critical}
          annotations:
            summary: A node did not return from an update.
            description: Repair node {{ $labels.node }} from its console, or replace it. Rollout {{ $labels.rollout }} moves no other node until then.
            runbook: docs/runbook.md#node-lost

        # Three days outlast a weekend between two windows. A hold for deferred nodes and a guard's hold have alerts of their own.
        - alert: PerchPoolHeldTooLong
          expr: |
            max by (namespace, rollout, pool) (max_over_time(perch_pool_held[3m]))
            unless on (namespace, rollout, pool) max_over_time(perch_pool_held_for_deferred_nodes[3m])
            unless on (namespace, rollout, pool) max_over_time(perch_pool_guarded[3m]) == 1
          for: 3d
          labels: {severity: warning}
          annotations:
            summary: A pool has been paused for three days.
            description: Rollout {{ $labels.rollout }} holds pool {{ $labels.pool }}, whose nodes get no other change from the MCO meanwhile.
            runbook: docs/runbook.md#pool-held-too-long

        # Eight days outlast the wait for a weekly window.
        - alert: PerchChangePendingTooLong
          expr: time() - min by (namespace, rollout, pool) (min_over_time(perch_pool_pending_since_timestamp_seconds[3m])) > 8 * 24 * 3600
          labels: {severity: warning}
          annotations:
            summary: A change by others has waited behind a guard for eight days.
            description: The nodes of pool {{ $labels.pool }} do not run what the MCO has rendered for them. `perch status {{ $labels.rollout }}` says what the change waits for.
            runbook: docs/runbook.md#change-pending-too-long

        # A day outlasts the upgrade of most clusters, during which no pool is guarded.
        - alert: PerchPoolUnguarded
          expr: max by (namespace, rollout, pool) (max_over_time(perch_pool_guarded[3m])) == 0
          for: 1d
          labels: {severity: warning}
          annotations:
            summary: A pool that is to be guarded has not been held for a day.
            description: Any change reboots the nodes of pool {{ $labels.pool }} at once. `perch status {{ $labels.rollout }}` says why Perch does not hold it.
            runbook: docs/runbook.md#pool-unguarded

        # A repair may wait days for a part. Another reason does not restart the clock.
        - alert: PerchNodeDeferredTooLong
          expr: max by (namespace, rollout, pool, node) (max_over_time(perch_node_deferred[3m]))
          for: 7d
          labels: {severity: info}
          annotations:
            summary: A node has been left out of rollouts for a week.
            description: Node {{ $labels.node }} lacks the newest config, and pool {{ $labels.pool }} stays paused for it. `perch status {{ $labels.rollout }}` says how to go on.
            runbook: docs/runbook.md#node-deferred-too-long

        - alert: PerchSourceFailing
          expr: max by (namespace, source) (max_over_time(perch_source_ready[3m])) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: New commits do not reach the cluster.
            description: GitRepository {{ $labels.source }} is not Ready. `oc describe -n {{ $labels.namespace }} gitrepositories.nodeperch.dev {{ $labels.source }}` says why.
            runbook: docs/runbook.md#source-failing

        - alert: PerchCommitRejected
          expr: min by (namespace, rollout) (min_over_time(perch_rollout_commit_rejected[3m])) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Git's newest commit does not build or validate.
            description: Rollout {{ $labels.rollout }} has changed nothing for it. `perch status {{ $labels.rollout }}` names the file and the fix.
            runbook: docs/runbook.md#rejected

        # Without a leader, every other alert falls silent.
        - alert: PerchDown
          expr: absent(perch_leader{namespace="perch-system"})
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: No Perch controller is at work.
            description: Held pools stay paused, and a node that fails is not rescued. See `oc get pods -n {{ $labels.namespace }}`.
            runbook: docs/runbook.md#stuck
