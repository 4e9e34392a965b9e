# The Jobs of rollout.yaml run the ceph command in Rook's toolbox, which has Ceph's keys.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ceph-flags
  namespace: perch-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ceph-flags
  namespace: openshift-storage
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [rook-ceph-tools]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # The toolbox's pod has no fixed name, so this rule cannot be limited to it.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ceph-flags
  namespace: openshift-storage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ceph-flags}
subjects:
  - {kind: ServiceAccount, name: ceph-flags, namespace: perch-system}
