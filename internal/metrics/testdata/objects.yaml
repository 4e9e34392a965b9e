items:
  - metadata: {name: new}
  - metadata: {name: prod}
    status:
      phase: Halted
      revision: 3f2a9c1d
      digest: d1
      subject: private
      reboots: 3
      latest: {problem: private}
      conditions: [{type: Ready, status: "False", reason: NodeLost, message: private}]
      stages: [{pool: worker, nodes: 6, updated: 2}, {pool: master, nodes: 3}]
      moves:
        - {node: worker-0, pool: worker, state: Healthy}
        - {node: worker-1, pool: worker, state: Lost, message: private}
  - metadata: {name: infra}
    status:
      phase: Soaking
      revision: 3f2a9c1d
      digest: d2
      until: 2027-03-01T12:10:00Z
      conditions: [{type: Ready, status: Unknown, reason: Progressing}]
      run: {pools: [infra], spread: true}
      held: [infra, gpu]
      guarded:
        - {name: gpu, config: rendered-gpu-1, pending: {since: 2027-03-01T12:00:00Z, sources: [{object: private}]}}
        - {name: edge, message: private}
        - {name: layered, config: rendered-layered-1, unrenderedSince: 2027-03-01T11:00:00Z}
        - {name: storage, config: rendered-storage-1, pending: {since: 2027-03-01T10:00:00Z, failed: true}}
      deferred: [{node: infra-2, pool: infra, reason: Cordoned}, {node: gpu-0, pool: gpu, reason: Skipped}]
---
items:
  - {metadata: {name: worker, annotations: {nodeperch.dev/held-by: prod}}, spec: {paused: true}}
  - {metadata: {name: orphaned, annotations: {nodeperch.dev/held-by: deleted}}, spec: {paused: true}}
  - {metadata: {name: unpaused, annotations: {nodeperch.dev/held-by: prod}}}
  - {metadata: {name: paused-by-hand}, spec: {paused: true}}
---
items:
  - metadata: {name: nodes}
    spec: {url: "https://git.example.com/private.git"}
    status: {conditions: [{type: Ready, status: "True", reason: Succeeded}]}
  - metadata: {name: failing}
    status: {conditions: [{type: Ready, status: "False", reason: AuthenticationFailed, message: private}]}
  - {metadata: {name: suspended}, spec: {suspend: true}}
