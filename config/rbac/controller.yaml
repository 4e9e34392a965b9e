apiVersion: v1
kind: ServiceAccount
metadata:
  name: perch
  namespace: perch-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: perch-controller
rules:
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs, machineconfigpools, kubeletconfigs, containerruntimeconfigs]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [controllerconfigs, osimagestreams, machineosbuilds]
    verbs: [list, watch]
  # When a change is taken back, Perch removes one annotation or sets the image in the status, so that the MCO goes back to a
  # layered pool's earlier image.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineosconfigs]
    verbs: [list, watch, patch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineosconfigs/status]
    verbs: [patch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions, clusteroperators, featuregates, images]
    verbs: [list, watch]
  # For the kinds that a Rollout lists in spec.include. Of the MachineConfiguration, Perch writes the node disruption policy.
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets, imagetagmirrorsets]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    resourceNames: [cluster]
    verbs: [patch]
  # To reach Git through the cluster's proxy, and to name the cluster in status commits.
  - apiGroups: [config.openshift.io]
    resources: [proxies, infrastructures]
    resourceNames: [cluster]
    verbs: [get]
  # To move a node: its desiredConfig, labels and taints.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # To judge a node: its DaemonSet pods, and what blocks its drain.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # To know whether a playground's kubelet config can equal the workers'.
  - apiGroups: [config.openshift.io]
    resources: [nodes]
    verbs: [get]
  # For a playground of new machines. A Role would need a namespace that not every cluster has.
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: perch-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: perch-controller}
subjects:
  - {kind: ServiceAccount, name: perch, namespace: perch-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perch-controller
  namespace: perch-system
rules:
  - apiGroups: [nodeperch.dev]
    resources: [gitrepositories, rollouts]
    verbs: [get, list, watch, patch]
  - apiGroups: [nodeperch.dev]
    resources: [gitrepositories/status, rollouts/status]
    verbs: [update, patch]
  # Git credentials, and the stored sets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, deletecollection]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perch-controller
  namespace: perch-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perch-controller}
subjects:
  - {kind: ServiceAccount, name: perch, namespace: perch-system}
