apiVersion: nodeperch.dev/v1alpha1
kind: GitRepository
metadata:
  annotations:
    reconcile.fluxcd.io/requestedAt: 68d9519110f68a7e92de89e559dcec79b872ff6b
  creationTimestamp: "2027-01-02T13:53:03Z"
  generation: 1
  name: nodes
  namespace: perch-system
  uid: 2e9ce529-ea05-49b9-97dd-796706fac3cd
spec:
  interval: 1m
  ref:
    branch: main
  timeout: 60s
  url: http://127.0.0.1:42517/nodes.git
status:
  conditions:
  - lastTransitionTime: "2027-03-01T12:00:00Z"
    message: Fetched main@68d9519
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  lastHandledReconcileAt: 68d9519110f68a7e92de89e559dcec79b872ff6b
  observedGeneration: 1
  revision: 68d9519110f68a7e92de89e559dcec79b872ff6b
