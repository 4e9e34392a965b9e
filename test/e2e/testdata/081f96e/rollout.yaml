apiVersion: nodeperch.dev/v1alpha1
kind: Rollout
metadata:
  annotations:
    reconcile.fluxcd.io/requestedAt: "2027-01-02T13:53:08.828954772Z"
  creationTimestamp: "2027-01-02T13:53:03Z"
  finalizers:
  - nodeperch.dev/rollout
  generation: 1
  name: prod
  namespace: perch-system
  uid: 02e641e6-2e21-4ab0-a6d0-1913148d35cd
spec:
  nodeTimeout: 45m
  path: prod
  probe: true
  report:
    authorEmail: perch@noreply.invalid
    branch: perch/status
    clusterName: east
  sourceRef:
    name: nodes
status:
  conditions:
  - lastTransitionTime: "2027-03-01T12:00:00Z"
    message: 'pool worker: watching worker-0 until 2027-03-01T12:10:00Z'
    observedGeneration: 1
    reason: Progressing
    status: Unknown
    type: Ready
  - lastTransitionTime: "2027-03-01T12:00:00Z"
    message: Branch perch/status is up to date
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Reported
  - lastTransitionTime: "2027-03-01T12:00:00Z"
    message: 'pool worker: watching worker-0 until 2027-03-01T12:10:00Z'
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  digest: 8893d5f6d5b9306c
  good:
  - digest: 38e0b9de817f645c
    key: ca3d163bab055381
    revision: da9f1d47eaa7d2e2e8da5555f4017810eb08c442
    subject: Begin prod
  held:
  - perch-worker
  history:
  - digest: 38e0b9de817f645c
    message: the nodes run commit da9f1d4
    phase: Complete
    reason: Succeeded
    revision: da9f1d47eaa7d2e2e8da5555f4017810eb08c442
    sequence: 1
    summary:
      plan:
        notes:
        - 'skipped ConfigMap notes: not node configuration'
      subject: Begin prod
    time: "2027-03-01T12:00:00Z"
  - digest: 8893d5f6d5b9306c
    message: preparing playground perch-worker
    phase: Canary
    reason: Progressing
    revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
    sequence: 2
    time: "2027-03-01T12:00:00Z"
  - digest: 8893d5f6d5b9306c
    message: 'pool worker: watching worker-0 until 2027-03-01T12:10:00Z'
    phase: Soaking
    reason: Progressing
    revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
    sequence: 3
    time: "2027-03-01T12:00:00Z"
  lastHandledReconcileAt: "2027-01-02T13:53:08.828954772Z"
  latest:
    digest: 8893d5f6d5b9306c
    revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
  moves:
  - bootID: worker-0-boot-1
    from: rendered-worker-ffd0d2cc3cf7b653fbd16b3a2f65c5d0
    node: worker-0
    pool: worker
    restarts: 1
    state: Healthy
    to: rendered-perch-worker-91bb47c6a6ebe43d349a9ebe0596c94c
    trial: true
    verified: true
  observedGeneration: 1
  phase: Soaking
  plan:
    notes:
    - 'skipped ConfigMap notes: not node configuration'
    pools:
    - added: 1
      cause: /etc/site.conf
      disruption: Reboot
      name: worker
      nodes: 3
  reboots: 1
  reported: 3
  revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
  run:
    base: ca3d163bab055381
    pools:
    - worker
    startedAt: "2027-03-01T12:00:00Z"
    target:
      digest: 8893d5f6d5b9306c
      key: dffaaccf5308e7a6
      revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
      subject: Change prod
  stages:
  - canaries:
    - worker-0
    evidence:
      baseline:
        nodes:
        - name: worker-0
      checks:
      - message: each changed file is as the config has it
        name: files
        verdict: Pass
      - message: no unit has newly failed
        name: units
        verdict: Pass
      files:
      - after:
          sha256: c60e86ae5dcbf2cf9c4760599e45e66df8a10a901ad4bc619217ef8cdf0ffe28
        before:
          absent: true
        node: worker-0
        path: /etc/site.conf
      probed:
      - worker-0
      round: d8921cdb8d66
      trial: 306fc0121e8c
    from: rendered-worker-ffd0d2cc3cf7b653fbd16b3a2f65c5d0
    hash: 91bb47c6a6ebe43d349a9ebe0596c94c
    maxUnavailable: 1
    nodes: 3
    pool: worker
    since: "2027-03-01T12:00:00Z"
    step: Soak
    strategy: Playground
    trial: 8893d5f6d5b9306c-91bb47c6a6ebe43d349a9ebe0596c94c-2
    updated: 1
  subject: Change prod
  synced: ca3d163bab055381+dffaaccf5308e7a6
  timings:
  - pool: worker
    seconds: 0
  until: "2027-03-01T12:10:00Z"
