apiVersion: nodeperch.dev/v1alpha1
kind: Rollout
metadata:
  name: workers
  namespace: perch-system
spec:
  sourceRef: {name: nodes}
  path: ./sites/east
  checks:
    - name: conntrack
      sysctl: {name: net.netfilter.nf_conntrack_tcp_timeout_time_wait, value: 60}
    - name: clean-up
      unit: {name: kube-clean-up.timer}
    - name: firewall
      unit: {name: perch-60-bare-metal-worker-firewall.service}
