# In place of rollout.yaml: a new machine tries the change, so no production node is risked.
apiVersion: nodeperch.dev/v1alpha1
kind: Rollout
metadata:
  name: ntp
  namespace: perch-system
spec:
  sourceRef: {name: nodes}
  include: [MachineConfiguration]
  report: {branch: perch/status}
  stages:
    - pool: worker
      canary:
        # Perch clones this one. `oc get machinesets -n openshift-machine-api` lists yours.
        machineSet: workers
