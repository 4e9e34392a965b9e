metadata:
  annotations:
    machineconfiguration.openshift.io/desiredConfig: rendered-perch-worker-91bb47c6a6ebe43d349a9ebe0596c94c
  labels:
    node-role.kubernetes.io/perch-worker: ""
