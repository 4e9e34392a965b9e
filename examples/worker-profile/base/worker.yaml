apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata:
  name: 60-bare-metal-worker
spec:
  role: worker

  users:
    kube-agent: {uid: 700, description: Kubernetes node services}
  directories:
    /etc/pki/kube: {mode: "0750", group: kube-agent}
    /var/log/kube: {mode: "0750", user: kube-agent, group: kube-agent}

  files:
    /usr/local/bin/kube-clean-up: {from: base/files/clean-up, mode: "0755"}
  timers:
    kube-clean-up:
      schedule: hourly
      splay: 30m
      user: kube-agent
      command: [/usr/local/bin/kube-clean-up, /var/log/kube]

  modules:
    wdat_wdt: {state: blocked, product: PowerEdge R440}
    # The conntrack sysctls exist only once this is loaded.
    nf_conntrack: {state: loaded}

  sysctls:
    net.netfilter.nf_conntrack_tcp_timeout_time_wait: 60
    net.ipv4.conf.all.send_redirects: 0
    net.ipv4.conf.default.send_redirects: 0
    net.ipv4.conf.all.accept_redirects: 0
    net.ipv4.conf.default.accept_redirects: 0
    net.ipv6.conf.all.accept_redirects: 0
    net.ipv6.conf.default.accept_redirects: 0
    net.ipv6.conf.all.forwarding: 1
    # A host that forwards ignores router advertisements, and loses its address, unless this is 2.
    # The kernel does not pass "all" on to the interfaces here, so the pattern names each of them.
    net.ipv6.conf.*.accept_ra: 2

  journald: {maxUse: 4Gi}

  kubelet:
    systemReserved: auto

  # Rules for one port add up. Each site adds its machine network.
  firewall:
    kubelet-from-pods:
      port: 10250
      sources:
        - 10.128.0.0/14 # the cluster network
        - 100.64.0.0/16 # OVN-Kubernetes' join network
        - 169.254.0.0/16 # OVN-Kubernetes' masquerade addresses
        - fd01::/48 # the same three for IPv6
        - fd98::/64
        - fd69::/112
