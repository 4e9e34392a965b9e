apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/wADAPz/e30KAQAA//8GsKHdAwAAAA==
immutable: true
kind: Secret
metadata:
  annotations:
    nodeperch.dev/chunks: "1"
  labels:
    nodeperch.dev/rollout: prod
    nodeperch.dev/set: ca3d163bab055381
  name: prod-set-ca3d163bab055381-0
  namespace: perch-system
type: nodeperch.dev/set.v1
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/4SQP4vcMBDF+3yMV+u8S3Jp1IUjRSAQyJ/q2EJnj73i5BkxGu8mGH/3IHkTWFKkE8zMT+/3VsyhP0emJ+ExTgX+ecVMFoZgAX4Fh5ng8f74cBV9JX0o0QgOKbxQKvArboC+ARYNFoU7ycTlHEfrohxUUmVcGwAOLANl0v7cDXSp0ySLwSOrDNgcArNY47QP7tfvhviHlm65/nj9L9a2OZRMfXWV8mkOE/34+hmN/BIKffn28acRlyhcnoQtRCZta/vOzq/XceJY3ev7Qlov4PGue+yOVaqYaJioTseYaG+6FzZia5pFFu0rtVbv3ZInDQO1QmYZCP7x7dFBLqRXjUbwpgs55GBneBzI+kOJRl1NhO1UxV5JmdIHnZZ5/+X55EB/feB5SclhjLnAjyEVcreb778ywQPbdtre/A4AAP//IBRh4yUCAAA=
immutable: true
kind: Secret
metadata:
  annotations:
    nodeperch.dev/chunks: "1"
  labels:
    nodeperch.dev/rollout: prod
    nodeperch.dev/set: dffaaccf5308e7a6
  name: prod-set-dffaaccf5308e7a6-0
  namespace: perch-system
type: nodeperch.dev/set.v1
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-000
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:,%5Bcrio.runtime%5D%0Alog_level%20%3D%20%22info%22%0A
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/00-default
      - contents:
          source: data:,NODE_SIZING_ENABLED%3Dtrue%0ASYSTEM_RESERVED_MEMORY%3D1Gi%0ASYSTEM_RESERVED_CPU%3D500m%0ASYSTEM_RESERVED_ES%3D1Gi%0A
        mode: 420
        overwrite: true
        path: /etc/node-sizing-enabled.env
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-001
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:,%7B%0A%20%20%22apiVersion%22%3A%20%22kubelet.config.k8s.io%2Fv1beta1%22%2C%0A%20%20%22cgroupDriver%22%3A%20%22systemd%22%2C%0A%20%20%22kind%22%3A%20%22KubeletConfiguration%22%2C%0A%20%20%22maxPods%22%3A%20250%2C%0A%20%20%22nodeStatusUpdateFrequency%22%3A%20%2210s%22%0A%7D%0A
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-002
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.4.0
    storage:
      files:
      - contents:
          source: data:,upgraded
        mode: 420
        overwrite: true
        path: /etc/site.conf
  fips: false
  kernelArguments: []
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-003
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:,%7B%0A%20%20%22apiVersion%22%3A%20%22kubelet.config.k8s.io%2Fv1beta1%22%2C%0A%20%20%22cgroupDriver%22%3A%20%22systemd%22%2C%0A%20%20%22kind%22%3A%20%22KubeletConfiguration%22%2C%0A%20%20%22maxPods%22%3A%20250%2C%0A%20%20%22nodeStatusUpdateFrequency%22%3A%20%2210s%22%0A%7D%0A
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-004
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:,%7B%0A%20%20%22apiVersion%22%3A%20%22kubelet.config.k8s.io%2Fv1beta1%22%2C%0A%20%20%22cgroupDriver%22%3A%20%22systemd%22%2C%0A%20%20%22kind%22%3A%20%22KubeletConfiguration%22%2C%0A%20%20%22maxPods%22%3A%20250%2C%0A%20%20%22nodeStatusUpdateFrequency%22%3A%20%2210s%22%0A%7D%0A
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-005
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:,unqualified-search-registries%20%3D%20%5B%22registry.example.com%22%5D%0A
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    machineconfiguration.openshift.io/role: perch-worker
    nodeperch.dev/playground: perch-worker
  name: perch-worker-006
spec:
  baseOSExtensionsContainerImage: ""
  config:
    ignition:
      version: 3.2.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAA sandbox
  fips: false
  kernelArguments: null
  kernelType: ""
  osImageURL: ""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  annotations:
    nodeperch.dev/held-by: prod
  labels:
    nodeperch.dev/playground: perch-worker
  name: perch-worker
spec:
  machineConfigSelector:
    matchExpressions:
    - key: machineconfiguration.openshift.io/role
      operator: In
      values:
      - worker
      - perch-worker
    - key: nodeperch.dev/playground
      operator: In
      values:
      - perch-worker
  nodeSelector:
    matchLabels:
      node-role.kubernetes.io/perch-worker: ""
  paused: true
