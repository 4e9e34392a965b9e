apiVersion: v1
kind: Service
metadata:
  name: perch
  namespace: perch-system
  labels: {app.kubernetes.io/name: perch}
spec:
  selector: {app.kubernetes.io/name: perch}
  ports:
    - {name: webhook, port: 9292, targetPort: webhook}
---
# Egress stays open: Git hosts, chat services, proxies and Prometheus can be anywhere. The probe
# is on its node's network, where no NetworkPolicy applies, and listens on nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: perch
  namespace: perch-system
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {network.openshift.io/policy-group: monitoring}
    # The Git host may be inside the cluster or behind any router. Its requests are signed.
    - ports: [{port: webhook}]
