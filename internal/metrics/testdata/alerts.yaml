# For `promtool test rules`. Pod a leads first, and pod b takes over after two minutes without a leader.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  # Stuck is no progress and no reason to wait. A handover or another reason does not restart the clock.
  - interval: 1m
    input_series:
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="blocked", phase="Promoting", reason="Progressing"}'
        values: 1x40 stale
      - series: 'perch_rollout_status{namespace="perch-system", pod="b", rollout="blocked", phase="Promoting", reason="Inconclusive"}'
        values: _x43 1x80
      - series: 'perch_stage_updated_nodes{namespace="perch-system", pod="a", rollout="blocked", pool="worker"}'
        values: 2x40 stale
      - series: 'perch_stage_updated_nodes{namespace="perch-system", pod="b", rollout="blocked", pool="worker"}'
        values: _x43 2x80
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="slow", phase="Promoting", reason="Progressing"}'
        values: 1x120
      - series: 'perch_stage_updated_nodes{namespace="perch-system", pod="a", rollout="slow", pool="worker"}'
        values: 1x50 2x50 3x20
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="no-window", phase="Waiting", reason="WindowTooShort"}'
        values: 1x120
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="window", phase="Waiting", reason="WindowClosed"}'
        values: 1x120
      - series: 'perch_rollout_wait_end_timestamp_seconds{namespace="perch-system", pod="a", rollout="window"}'
        values: 86400x120
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="overdue", phase="Soaking", reason="Inconclusive"}'
        values: 1x120
      - series: 'perch_rollout_wait_end_timestamp_seconds{namespace="perch-system", pod="a", rollout="overdue"}'
        values: 120x120
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="suspended", phase="Waiting", reason="Suspended"}'
        values: 1x120
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="approval", phase="Waiting", reason="AwaitingApproval"}'
        values: 1x120
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="complete", phase="Complete", reason="Succeeded"}'
        values: 1x120
      # A wave is updated for ten minutes, and then soaks for three hours.
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="wave", phase="Promoting", reason="Progressing"}'
        values: 1x10 stale
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="wave", phase="Soaking", reason="Progressing"}'
        values: _x11 1x110
      - series: 'perch_rollout_wait_end_timestamp_seconds{namespace="perch-system", pod="a", rollout="wave"}'
        values: _x11 11400x110
    promql_expr_test:
      - eval_time: 89m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutStuck", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 110m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutStuck", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="blocked"}', value: 1}, {labels: '{rollout="no-window"}', value: 1}, {labels: '{rollout="overdue"}', value: 1}]

  # One alert lasts through a handover, and ends after the halt. A lost node has its own.
  - interval: 1m
    input_series:
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="prod", phase="Halted", reason="Failed"}'
        values: 1x5 stale
      - series: 'perch_rollout_status{namespace="perch-system", pod="b", rollout="prod", phase="Halted", reason="Failed"}'
        values: _x8 1x5 stale
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="lost", phase="Halted", reason="NodeLost"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 1m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutHalted", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]
      - eval_time: 7m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutHalted", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]
      - eval_time: 8m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutHalted", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]
      - eval_time: 18m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutHalted", alertstate="firing", namespace="perch-system"})
        exp_samples: []

  # Someone who approves at once is not told to.
  - interval: 1m
    input_series:
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="prod", phase="Waiting", reason="AwaitingApproval"}'
        values: 1x20
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="prompt", phase="Waiting", reason="AwaitingApproval"}'
        values: 1x5 stale
    promql_expr_test:
      - eval_time: 14m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutAwaitingApproval", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 16m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutAwaitingApproval", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]

  # Nor is someone who asked for a rollback told of it.
  - interval: 1m
    input_series:
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="prod", phase="RolledBack", reason="Failed"}'
        values: 1x5
      - series: 'perch_rollout_status{namespace="perch-system", pod="a", rollout="asked", phase="RolledBack", reason="Pinned"}'
        values: 1x5
    promql_expr_test:
      - eval_time: 1m
        expr: count by (rollout) (ALERTS{alertname="PerchRolloutRolledBack", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]

  # A node that is being rescued is not lost.
  - interval: 1m
    input_series:
      - series: 'perch_node_move{namespace="perch-system", pod="a", rollout="prod", pool="worker", node="worker-1", state="Lost"}'
        values: 1x5
      - series: 'perch_node_move{namespace="perch-system", pod="a", rollout="prod", pool="worker", node="worker-2", state="Rescuing"}'
        values: 1x5
    promql_expr_test:
      - eval_time: 1m
        expr: count by (node) (ALERTS{alertname="PerchNodeLost", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{node="worker-1"}', value: 1}]

  # A hold over a weekend is expected.
  - interval: 1m
    input_series:
      - series: 'perch_pool_held{namespace="perch-system", pod="a", rollout="prod", pool="worker"}'
        values: 1x2000 stale
      - series: 'perch_pool_held{namespace="perch-system", pod="b", rollout="prod", pool="worker"}'
        values: _x2003 1x2500
      - series: 'perch_pool_held{namespace="perch-system", pod="a", rollout="prod", pool="weekend"}'
        values: 1x4000 stale
      # A hold for deferred nodes is not stuck, through a handover too, but a rollout that then stalls in that pool is.
      - series: 'perch_pool_held{namespace="perch-system", pod="a", rollout="prod", pool="deferred"}'
        values: 1x4500
      - series: 'perch_pool_held_for_deferred_nodes{namespace="perch-system", pod="a", rollout="prod", pool="deferred"}'
        values: 1x4378 stale
      - series: 'perch_pool_held{namespace="perch-system", pod="a", rollout="prod", pool="stalled"}'
        values: 1x4500
      - series: 'perch_pool_held_for_deferred_nodes{namespace="perch-system", pod="a", rollout="prod", pool="stalled"}'
        values: 1x30 stale
    promql_expr_test:
      - eval_time: 71h
        expr: count by (pool) (ALERTS{alertname="PerchPoolHeldTooLong", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 73h
        expr: count by (pool) (ALERTS{alertname="PerchPoolHeldTooLong", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{pool="worker"}', value: 1}, {labels: '{pool="stalled"}', value: 1}]

  # A source that fails counts as one, whatever the reasons.
  - interval: 1m
    input_series:
      - series: 'perch_source_ready{namespace="perch-system", pod="a", source="down", reason="FetchFailed"}'
        values: 0x8 stale
      - series: 'perch_source_ready{namespace="perch-system", pod="a", source="down", reason="AuthenticationFailed"}'
        values: _x9 0x20
      - series: 'perch_source_ready{namespace="perch-system", pod="a", source="blip", reason="FetchFailed"}'
        values: 0x8 stale
      - series: 'perch_source_ready{namespace="perch-system", pod="a", source="blip", reason="Succeeded"}'
        values: _x9 1x20
    promql_expr_test:
      - eval_time: 14m
        expr: count by (source) (ALERTS{alertname="PerchSourceFailing", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 16m
        expr: count by (source) (ALERTS{alertname="PerchSourceFailing", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{source="down"}', value: 1}]

  # A commit that is soon repaired is no news.
  - interval: 1m
    input_series:
      - series: 'perch_rollout_commit_rejected{namespace="perch-system", pod="a", rollout="prod"}'
        values: 1x20
      - series: 'perch_rollout_commit_rejected{namespace="perch-system", pod="a", rollout="repaired"}'
        values: 1x8 0x12
    promql_expr_test:
      - eval_time: 14m
        expr: count by (rollout) (ALERTS{alertname="PerchCommitRejected", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 16m
        expr: count by (rollout) (ALERTS{alertname="PerchCommitRejected", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{rollout="prod"}', value: 1}]

  # A handover is not an outage.
  - interval: 1m
    input_series:
      - series: 'perch_leader{namespace="perch-system", pod="a"}'
        values: 1x5 stale
      - series: 'perch_leader{namespace="perch-system", pod="b"}'
        values: _x8 1x10 stale
    promql_expr_test:
      - eval_time: 20m
        expr: count by (namespace) (ALERTS{alertname="PerchDown", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 31m
        expr: count by (namespace) (ALERTS{alertname="PerchDown", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{namespace="perch-system"}', value: 1}]
