apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata:
  name: 50-site
spec:
  roles: [master, worker]
  ntp:
    servers: [ntp1.example.com, ntp2.example.com]
  containerRuntime:
    logLevel: warn
    defaultRuntime: crun
