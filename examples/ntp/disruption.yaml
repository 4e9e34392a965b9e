# Restarts each service when its file changes, in place of a reboot.
apiVersion: operator.openshift.io/v1
kind: MachineConfiguration
metadata:
  name: cluster
spec:
  nodeDisruptionPolicy:
    files:
      - path: /etc/chrony.conf
        actions:
          - {type: Restart, restart: {serviceName: chronyd.service}}
      - path: /etc/crio/crio.conf.d/50-ulimits
        actions:
          - {type: Restart, restart: {serviceName: crio.service}}
