# Workers that run Ceph take a change in waves, and each only once Ceph has recovered from the one before.
apiVersion: nodeperch.dev/v1alpha1
kind: Rollout
metadata:
  name: storage
  namespace: perch-system
spec:
  sourceRef: {name: nodes}
  path: workers
  stages:
    - pool: worker
      waves:
        - {nodes: 25%, soak: 1h}
        - {nodes: 50%, soak: 1h, approval: Manual}
  checks:
    # Neither Ceph query ends in "or vector(0)". If Ceph's metrics are missing, the rollout must wait.
    - name: ceph-health
      pools: [worker]
      when: [BeforeNode, AfterNode]
      prometheus:
        query: max(ceph_health_status) # 0 is HEALTH_OK, 1 is HEALTH_WARN and 2 is HEALTH_ERR.
        expect: "== 0"
        for: 30m
    # Ceph can be HEALTH_OK while it still moves data.
    - name: placement-groups-clean
      pools: [worker]
      when: [BeforeNode, AfterNode]
      prometheus:
        query: sum(ceph_pg_total - ceph_pg_clean)
        expect: "== 0"
        for: 30m
    # Perch's own alerts are left out, or a halt would delay the retry that ends it.
    - name: no-critical-alert
      when: [BeforeNode]
      prometheus:
        query: count(ALERTS{alertstate="firing", severity="critical", alertname!~"Perch.*"}) or vector(0)
        expect: "== 0"

    # With noout on its host, Ceph waits for a node's OSDs instead of copying their data elsewhere.
    # Rook names a CRUSH host after its node, with hyphens for the dots. A node without OSDs has no host.
    - name: set-noout
      pools: [worker]
      when: [BeforeNode]
      job:
        image: image-registry.openshift-image-registry.svc:5000/openshift/cli:latest
        serviceAccountName: ceph-flags
        timeout: 5m
        command:
          - bash
          - -euc
          - |
            ceph() { oc -n openshift-storage exec deploy/rook-ceph-tools -- ceph "$@"; }
            host=${NODE_NAME//./-}
            tree=$(ceph osd tree)
            if grep -q " host $host *$" <<<"$tree"; then ceph osd set-group noout "$host"; fi
    - name: unset-noout
      pools: [worker]
      when: [AfterNode]
      job:
        image: image-registry.openshift-image-registry.svc:5000/openshift/cli:latest
        serviceAccountName: ceph-flags
        timeout: 5m
        command:
          - bash
          - -euc
          - |
            ceph() { oc -n openshift-storage exec deploy/rook-ceph-tools -- ceph "$@"; }
            host=${NODE_NAME//./-}
            tree=$(ceph osd tree)
            if grep -q " host $host *$" <<<"$tree"; then ceph osd unset-group noout "$host"; fi
