# Pod Security is enforced for a namespace as a whole. The privileged probe
# therefore has one of its own, and perch-system stays restricted.
apiVersion: v1
kind: Namespace
metadata:
  name: perch-probe
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    # A cluster's default node selector would keep the probe off the masters.
    openshift.io/node-selector: ""
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: perch-probe
  namespace: perch-probe
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perch-probe
  namespace: perch-probe
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perch-probe
  namespace: perch-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perch-probe}
subjects:
  - {kind: ServiceAccount, name: perch-probe, namespace: perch-probe}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perch-checks
  namespace: perch-probe
rules:
  # The pods of the probe, the repair and self-rescue, and the Secrets that hold their requests.
  - apiGroups: [""]
    resources: [pods, secrets]
    verbs: [create, delete]
  # To see that the API server can still reach a canary's kubelet.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perch-checks
  namespace: perch-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perch-checks}
subjects:
  - {kind: ServiceAccount, name: perch, namespace: perch-system}
---
# Job checks run as this account, which has no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: perch-check
  namespace: perch-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perch-checks
  namespace: perch-system
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perch-checks
  namespace: perch-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perch-checks}
subjects:
  - {kind: ServiceAccount, name: perch, namespace: perch-system}
---
# To query the cluster's Thanos querier. OpenShift provides the role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: perch-monitoring-view
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-monitoring-view}
subjects:
  - {kind: ServiceAccount, name: perch, namespace: perch-system}
