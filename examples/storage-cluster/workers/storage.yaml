apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata:
  name: 60-storage
spec:
  role: worker
  sysctls:
    # Each OSD takes a share of the node's asynchronous I/O contexts.
    fs.aio-max-nr: 1048576
