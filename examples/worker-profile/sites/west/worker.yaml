apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata:
  name: 60-bare-metal-worker
spec:
  ntp:
    pools: [ntp.west.example.com]
  firewall:
    kubelet-from-nodes:
      port: 10250
      sources: [198.51.100.0/24, "2001:db8:f::/64"]
  # One value changes, and the base's other sysctls stay.
  sysctls:
    net.netfilter.nf_conntrack_tcp_timeout_time_wait: 30
  # This site has no PowerEdge R440, and null removes an entry.
  modules:
    wdat_wdt: null
  nodes:
    all:
      labels: {topology.kubernetes.io/region: west, topology.kubernetes.io/zone: west-1}
    storage:
      selector:
        matchLabels: {kubernetes.io/hostname: west-101}
      labels: {example.com/disk-type: nvme}
      taints:
        example.com/storage: {value: "true", effect: NoSchedule}
