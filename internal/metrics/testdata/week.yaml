# For `promtool test rules`. These alerts take a week to fire, so the rules are evaluated less often.
rule_files: [rules.yaml]
evaluation_interval: 30m
tests:
  # A node that is deferred counts as one, whatever the reasons.
  - interval: 2m
    input_series:
      - series: 'perch_node_deferred{namespace="perch-system", pod="a", rollout="prod", pool="worker", node="forgotten", reason="Cordoned"}'
        values: 1x100 stale
      - series: 'perch_node_deferred{namespace="perch-system", pod="a", rollout="prod", pool="worker", node="forgotten", reason="Skipped"}'
        values: _x101 1x5000
      - series: 'perch_node_deferred{namespace="perch-system", pod="a", rollout="prod", pool="worker", node="repaired", reason="NotReady"}'
        values: 1x4000 stale
    promql_expr_test:
      - eval_time: 167h
        expr: count by (node) (ALERTS{alertname="PerchNodeDeferredTooLong", alertstate="firing", namespace="perch-system"})
        exp_samples: []
      - eval_time: 169h
        expr: count by (node) (ALERTS{alertname="PerchNodeDeferredTooLong", alertstate="firing", namespace="perch-system"})
        exp_samples: [{labels: '{node="forgotten"}', value: 1}]

  # An idle guard raises nothing, however long it holds its pool.
  - interval: 2m
    input_series:
      - series: 'perch_pool_held{namespace="perch-system", pod="a", rollout="prod", pool="idle"}'
        values: 1x5900
      - series: 'perch_pool_guarded{namespace="perch-system", pod="a", rollout="prod", pool="idle"}'
        values: 1x5900
      - series: 'perch_pool_pending_since_timestamp_seconds{namespace="perch-system", pod="a", rollout="prod", pool="waiting"}'
        values: 0x5900
      - series: 'perch_pool_guarded{namespace="perch-system", pod="a", rollout="prod", pool="misspelt"}'
        values: 0x5900
      - series: 'perch_pool_change_failed{namespace="perch-system", pod="a", rollout="other", pool="failed"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 1h
        expr: count by (alertname) (ALERTS{alertstate="firing", rollout="other"})
        exp_samples: [{labels: '{alertname="PerchRolloutHalted"}', value: 1}]
      - eval_time: 23h
        expr: count by (alertname, pool) (ALERTS{alertstate="firing", rollout="prod"})
        exp_samples: []
      - eval_time: 191h
        expr: count by (alertname, pool) (ALERTS{alertstate="firing", rollout="prod"})
        exp_samples: [{labels: '{alertname="PerchPoolUnguarded", pool="misspelt"}', value: 1}]
      - eval_time: 193h
        expr: count by (alertname, pool) (ALERTS{alertstate="firing", rollout="prod"})
        exp_samples:
          - {labels: '{alertname="PerchPoolUnguarded", pool="misspelt"}', value: 1}
          - {labels: '{alertname="PerchChangePendingTooLong", pool="waiting"}', value: 1}
