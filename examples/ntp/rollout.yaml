# One of the workers tries the change. The commits on perch/status show each
# changed file's hash and line count on that node, before and after.
apiVersion: nodeperch.dev/v1alpha1
kind: Rollout
metadata:
  name: ntp
  namespace: perch-system
spec:
  sourceRef: {name: nodes}
  include: [MachineConfiguration]
  report: {branch: perch/status}
