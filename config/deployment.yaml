apiVersion: apps/v1
kind: Deployment
metadata:
  name: perch
  namespace: perch-system
  labels: {app.kubernetes.io/name: perch}
spec:
  # Perch reboots the nodes that it runs on. The second replica takes over.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: perch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: perch}
      annotations:
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: perch
      # An evicted replica must find room, or the disruption budget would hold the next drain up.
      priorityClassName: system-cluster-critical
      tolerations:
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
      nodeSelector: {kubernetes.io/os: linux}
      # Both are wishes, so that single-node and compact clusters can place every replica.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: perch}
        nodeAffinity:
          # Masters take a change last, and keep Perch's token away from workloads.
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      # OpenShift assigns the user.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      enableServiceLinks: false
      containers:
        - name: controller
          image: image-registry.openshift-image-registry.svc:5000/perch-system/perch:latest
          args:
            - controller
            - --leader-elect
            - --metrics-address=:8080
            - --health-address=:8081
            - --webhook-address=:9292
          env:
            # The probe runs the same image.
            - name: PERCH_IMAGE
              value: image-registry.openshift-image-registry.svc:5000/perch-system/perch:latest
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # Go trusts what is in this folder beside the image's own authorities.
            - {name: SSL_CERT_DIR, value: /etc/perch/trusted-ca}
            # The pod holds its memory all year, and the live heap is small, so collecting sooner costs little.
            - {name: GOGC, value: "50"}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
            - {name: webhook, containerPort: 9292}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          # No limit: a controller that is killed for its memory rescues no node.
          resources:
            requests: {cpu: 20m, memory: 150Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: trusted-ca, mountPath: /etc/perch/trusted-ca, readOnly: true}
            # Butane reads its local files only from disk.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: trusted-ca, configMap: {name: perch-trusted-ca, optional: true}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 128Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: perch
  namespace: perch-system
spec:
  # Unlike minAvailable, this also lets the only replica go if someone scales down.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: perch}
