---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rollouts.nodeperch.dev
spec:
  group: nodeperch.dev
  names:
    categories:
    - perch
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rollout brings the node configuration in one folder of a GitRepository
          onto the nodes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: RolloutSpec says what to roll out, and with what care.
            properties:
              after:
                description: After names Rollouts of other clusters that must complete
                  a commit before this one starts it.
                items:
                  description: Upstream is another cluster's Rollout, which reports
                    to the same status branch as this one.
                  properties:
                    cluster:
                      description: Cluster is that cluster's name on the branch.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be lower-case letters, digits, dots and dashes
                        rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')
                    delay:
                      description: Delay is how long ago it must have completed the
                        change.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration in h, m, s or ms, such as 45m
                          or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    rollout:
                      description: Rollout is its Rollout's name. The default is this
                        one's.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be a Rollout's name
                        rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')
                  required:
                  - cluster
                  type: object
                maxItems: 64
                type: array
              checks:
                description: Checks must pass, on top of the built-in verification,
                  before a change goes past its canary.
                items:
                  description: Check is one more thing that must hold before a change
                    goes past its canary.
                  properties:
                    job:
                      description: Job runs a container once on each canary.
                      properties:
                        command:
                          description: Command replaces the image's entrypoint and
                            arguments. It finds the canary in NODE_NAME and NODE_IP,
                            and its pool in POOL.
                          items:
                            maxLength: 16384
                            type: string
                          maxItems: 64
                          type: array
                        image:
                          description: Image is the container's image.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        serviceAccountName:
                          description: ServiceAccountName names a ServiceAccount in
                            Perch's namespace whose token the container gets. Without
                            it, it gets none.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must not be the controller's own ServiceAccount
                            rule: self != 'perch'
                        timeout:
                          default: 10m
                          description: Timeout is how long the container may take,
                            the pull of its image included.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be at least 1s
                            rule: duration(self) >= duration('1s')
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                      required:
                      - image
                      type: object
                    kernelArgument:
                      description: KernelArgument requires the running kernel to have
                        an argument, or to lack it.
                      properties:
                        absent:
                          description: Absent requires the kernel to lack the argument.
                          type: boolean
                        name:
                          description: Name is an argument such as nosmt or hugepages=16.
                            Without a value, it matches any value.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    module:
                      description: Module requires a kernel module to be loaded, or
                        not to be.
                      properties:
                        absent:
                          description: Absent requires the module not to be loaded.
                          type: boolean
                        name:
                          description: Name is the module's.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a module's name, such as br_netfilter
                            rule: self.matches('^[-_a-zA-Z0-9]+$')
                      required:
                      - name
                      type: object
                    mount:
                      description: Mount requires a path to be a mount point.
                      properties:
                        options:
                          description: Options must all be in force, spelled as findmnt
                            shows them. There may be others.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        path:
                          description: Path is the mount point.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must start with /
                            rule: self.startsWith('/')
                        type:
                          description: Type is the filesystem's, such as xfs. Without
                            it, any will do.
                          maxLength: 64
                          type: string
                      required:
                      - path
                      type: object
                    name:
                      description: Name is how status refers to the check.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must consist of lower-case letters, digits and inner
                          hyphens
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      - message: probe, files and units are the names of built-in
                          checks
                        rule: '!(self in [''probe'', ''files'', ''units''])'
                    pools:
                      description: Pools limits the check to the stages of these pools.
                        Without any, it applies to each stage.
                      items:
                        maxLength: 63
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    prometheus:
                      description: Prometheus asks a query, again and again while
                        the stage is under trial.
                      properties:
                        expect:
                          description: 'Expect is what each value must be: one of
                            < <= == != >= > and a number.'
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be one of < <= == != >= > and a number,
                              such as '< 0.05'
                            rule: self.matches('^(<|<=|==|!=|>=|>) *-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$')
                        for:
                          default: 2m
                          description: For is how long the values may stay out of
                            bounds before the check fails. It is Inconclusive meanwhile.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        interval:
                          default: 30s
                          description: Interval is the time between two queries.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be from 1s to 5m
                            rule: duration(self) >= duration('1s') && duration(self)
                              <= duration('5m')
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        query:
                          description: Query is PromQL. $nodes stands for a regular
                            expression that matches the canaries' names, and $pool
                            for the pool's name.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with bearerToken,
                            or username and password, and with ca.crt if the server
                            needs one.
                          properties:
                            name:
                              description: Name of the referent.
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: |-
                            URL is the server's address. Without it, Perch asks the cluster's Thanos querier,
                            which alone is sent the token of Perch's ServiceAccount.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http or https address without credentials
                              or a query; credentials go into secretRef
                            rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                      required:
                      - expect
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: 'secretRef needs url: the cluster''s own monitoring
                          takes Perch''s ServiceAccount'
                        rule: has(self.url) || !has(self.secretRef)
                    selinux:
                      description: SELinux requires a path to have a label.
                      properties:
                        label:
                          description: Label is a type such as container_var_lib_t,
                            or a whole context.
                          maxLength: 256
                          minLength: 1
                          type: string
                        path:
                          description: Path is a file or folder.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must start with /
                            rule: self.startsWith('/')
                      required:
                      - label
                      - path
                      type: object
                    sysctl:
                      description: Sysctl requires a kernel parameter to have a value.
                      properties:
                        name:
                          description: Name is written as for sysctl, such as net.ipv4.ip_forward.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a name such as net.ipv4.ip_forward
                            rule: self.matches('^[a-z0-9_]+([./][^./ ]+)+$')
                        value:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Value is compared word by word. A number beyond
                            32 bits must be in quotes.
                          maxLength: 256
                          x-kubernetes-int-or-string: true
                      required:
                      - name
                      - value
                      type: object
                    unit:
                      description: Unit requires a systemd unit to be active, or allows
                        it to fail.
                      properties:
                        mayFail:
                          description: MayFail accepts any state, and keeps the unit
                            from counting as newly failed.
                          type: boolean
                        name:
                          description: Name is the unit's, with its suffix.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: must be a unit's whole name, such as chronyd.service
                            rule: self.matches('^[^/ ]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice)$')
                      required:
                      - name
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of prometheus, job, mount, selinux,
                      unit, sysctl, kernelArgument and module
                    rule: '[has(self.prometheus), has(self.job), has(self.mount),
                      has(self.selinux), has(self.unit), has(self.sysctl), has(self.kernelArgument),
                      has(self.module)].exists_one(set, set)'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              freezes:
                description: Freezes are times when no node starts an update, even
                  inside a window.
                items:
                  description: Freeze is a time when no node starts an update.
                  properties:
                    from:
                      description: From is the first instant of the freeze.
                      format: date-time
                      type: string
                    reason:
                      description: Reason is shown while the rollout waits.
                      maxLength: 256
                      type: string
                    to:
                      description: To is the first instant after it.
                      format: date-time
                      type: string
                  required:
                  - from
                  - to
                  type: object
                  x-kubernetes-validations:
                  - message: from must be before to
                    rule: self.from < self.to
                maxItems: 64
                type: array
              nodeTimeout:
                default: 45m
                description: NodeTimeout is how long a node may take from the end
                  of its drain until it is healthy.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
                - message: must be a duration in h, m, s or ms, such as 45m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              optionalPools:
                description: |-
                  OptionalPools names pools that stages and checks may name although this cluster lacks them, as when several
                  clusters share one spec. Any other name that is no pool of the cluster or of Git stops a rollout.
                items:
                  maxLength: 63
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              path:
                default: .
                description: Path is a kustomization, a plain folder or a file, from
                  the repository's root.
                maxLength: 1024
                type: string
              probe:
                default: true
                description: Probe looks inside each canary node, before and after
                  the change.
                type: boolean
              report:
                description: Report turns on status commits.
                properties:
                  authorEmail:
                    default: perch@noreply.invalid
                    description: AuthorEmail is the commits' author. Git hosts show
                      a signature as verified only if this address goes with the key.
                    maxLength: 254
                    type: string
                    x-kubernetes-validations:
                    - message: must be an email address
                      rule: self.matches('^[^<>@[:space:][:cntrl:]]+@[^<>@[:space:][:cntrl:]]+$')
                  branch:
                    description: Branch receives the status commits. It is never the
                      source branch.
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be a branch's short name, such as perch/status
                      rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*([./][A-Za-z0-9_-]+)*$')
                        && !self.endsWith('.lock') && !self.startsWith('refs/') &&
                        self != 'HEAD'
                  clusterName:
                    description: ClusterName names this cluster on the branch. The
                      default is its infrastructure name.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be lower-case letters, digits, dots and dashes
                      rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')
                  insecure:
                    description: Insecure allows a url with plain HTTP beyond loopback.
                    type: boolean
                  secretRef:
                    description: |-
                      SecretRef names the Secret with the credentials, whose keys are a GitRepository's.
                      Without a url, the default is the source's. With one, the source's is never used.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                  signingKeyRef:
                    description: |-
                      SigningKeyRef names a Secret with the private key that signs the commits:
                      a PGP key under git.asc or an SSH key under identity, and its passphrase if it has one.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: URL is the repository that holds the branch. The
                      default is the source's.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be https://host/path, ssh://user@host/path or
                        user@host:path
                      rule: self.matches('^((https?|ssh)://[^/[:space:]]+/|[A-Za-z0-9._-]+@[A-Za-z0-9._-]+:)[^?#[:cntrl:]]*[^?#[:space:]]$')
                    - message: must hold no credentials, because everyone who can
                        list this object sees it; remove the part before @, and put
                        it into the Secret that secretRef names
                      rule: '!self.matches(''^(https?://[^/]*|ssh://[^/]*:[^/]*)@'')'
                required:
                - branch
                type: object
              sourceRef:
                description: SourceRef names the GitRepository, which lives in the
                  same namespace.
                properties:
                  name:
                    description: Name of the referent.
                    type: string
                required:
                - name
                type: object
              stages:
                description: |-
                  Stages run in order. An affected pool that is left out comes after them,
                  with the default stage: worker, then custom pools by name, master last.
                items:
                  description: Stage says how one pool takes a change.
                  properties:
                    approval:
                      default: Automatic
                      description: Approval, when Manual, waits for `perch promote`
                        between canary and promotion.
                      enum:
                      - Automatic
                      - Manual
                      type: string
                    canary:
                      description: Canary says how the change is tried before the
                        pool gets it.
                      properties:
                        machineSet:
                          description: MachineSet names a MachineSet to clone, so
                            that new machines try the change and no production node
                            is risked.
                          type: string
                        nodeSelector:
                          description: NodeSelector narrows the choice of nodes.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        nodes:
                          anyOf:
                          - type: integer
                          - type: string
                          description: 'Nodes is how many nodes try the change: a
                            number, or a percentage of the pool, rounded up. The default
                            is 1, and a stage has at most 100.'
                          maxLength: 4
                          pattern: ^([1-9][0-9]?|100)%$
                          x-kubernetes-int-or-string: true
                        soak:
                          description: Soak is how long the canaries must stay healthy.
                            The default is 10m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        spreadBy:
                          description: SpreadBy names a node label. Each of its values
                            gets that many canaries.
                          type: string
                        strategy:
                          description: Strategy defaults to Playground for worker
                            or with a machineSet, and to InPlace otherwise.
                          enum:
                          - Playground
                          - InPlace
                          - None
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: machineSet needs the Playground strategy
                        rule: '!has(self.machineSet) || !has(self.strategy) || self.strategy
                          == ''Playground'''
                      - message: machineSet brings new machines, so nodeSelector and
                          spreadBy have nothing to choose from
                        rule: '!has(self.machineSet) || (!has(self.nodeSelector) &&
                          !has(self.spreadBy))'
                    pool:
                      description: Pool names a MachineConfigPool.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - pool
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - pool
                x-kubernetes-list-type: map
              suspend:
                description: Suspend moves no further node and writes no object. Pools
                  that Perch holds stay held.
                type: boolean
              windows:
                description: Windows are the times when a node may start an update.
                  Without any, it always may.
                items:
                  description: Window is a recurring time when nodes may start an
                    update.
                  properties:
                    duration:
                      description: Duration says how long it stays open.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be at least 1m
                        rule: duration(self) >= duration('1m')
                      - message: must be a duration in h, m, s or ms, such as 45m
                          or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    schedule:
                      description: Schedule says when it opens, in cron's five fields.
                      maxLength: 256
                      minLength: 1
                      type: string
                    timeZone:
                      default: UTC
                      description: TimeZone is the IANA zone of the schedule.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 64
                type: array
            required:
            - sourceRef
            type: object
            x-kubernetes-validations:
            - message: 'only prometheus and job checks work with probe: false'
              rule: '!has(self.checks) || self.probe || self.checks.all(c, has(c.prometheus)
                || has(c.job))'
            - message: after reads the status branch, so it needs report
              rule: '!has(self.after) || has(self.report)'
          status:
            default:
              observedGeneration: -1
            description: |-
              RolloutStatus is all that Perch remembers of a Rollout. With the stored sets
              that it names, it is enough to resume from any step.
            properties:
              conditions:
                description: 'Conditions follow kstatus: Ready, Reconciling and Stalled.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: Digest identifies what that commit puts on nodes. Steering
                  annotations take it as their value.
                type: string
              failed:
                description: Failed holds the digests that are not tried again until
                  a person asks.
                items:
                  description: Failure is a digest that failed or was aborted.
                  properties:
                    digest:
                      description: Digest is the one that is not tried again.
                      type: string
                    message:
                      description: Message says what happened.
                      type: string
                    pools:
                      description: Pools say what the digest gave the pools where
                        it failed. Another digest that gives one of them the same
                        is not tried either.
                      items:
                        description: PoolDigest identifies what a set gives the nodes
                          of one pool.
                        properties:
                          digest:
                            description: Digest depends on the merged files, units,
                              arguments, labels and taints, and not on the objects'
                              names.
                            type: string
                          pool:
                            description: Pool is the pool's name.
                            type: string
                        required:
                        - digest
                        - pool
                        type: object
                      type: array
                    repeats:
                      description: Repeats is set for a digest that was never tried.
                        It names the digest that failed with the same for one of the
                        pools.
                      type: string
                  required:
                  - digest
                  - message
                  type: object
                type: array
              good:
                description: Good holds the last three good sets, newest first. The
                  first is the one in force.
                items:
                  description: StoredSet names a set of objects that is kept in the
                    cluster, so that going back needs no Git.
                  properties:
                    digest:
                      description: Digest identifies what the set puts on nodes.
                      type: string
                    key:
                      description: Key identifies its exact bytes, and names the Secrets
                        that hold them.
                      type: string
                    notes:
                      description: Notes are the warnings of its plan.
                      items:
                        type: string
                      type: array
                    origin:
                      description: Origin is the commit that first had this digest.
                      properties:
                        revision:
                          description: Revision is the commit's hash.
                          type: string
                        subject:
                          description: Subject is the first line of its message.
                          type: string
                      required:
                      - revision
                      type: object
                    revision:
                      description: Revision is the commit that it came from. It is
                        empty for what was live before the first rollout.
                      type: string
                    subject:
                      description: Subject is the first line of that commit's message.
                      type: string
                  required:
                  - digest
                  - key
                  type: object
                type: array
              held:
                description: Held names the pools that Perch has paused.
                items:
                  type: string
                type: array
              history:
                description: History holds the latest transitions, oldest first, and
                  all that are not reported yet.
                items:
                  description: Transition is a turn in a rollout that is worth a status
                    commit.
                  properties:
                    digest:
                      description: Digest identifies what that commit puts on nodes.
                      type: string
                    kind:
                      description: Kind is unset for a turn in a commit's way to the
                        nodes.
                      enum:
                      - Notice
                      - Repair
                      type: string
                    message:
                      description: Message is the Ready condition's message.
                      type: string
                    phase:
                      description: Phase is the phase from then on.
                      enum:
                      - Rejected
                      - Waiting
                      - Canary
                      - Soaking
                      - Promoting
                      - Complete
                      - Halted
                      - RollingBack
                      - RolledBack
                      type: string
                    reason:
                      description: Reason is the Ready condition's reason.
                      type: string
                    revision:
                      description: Revision is the commit that the phase is about.
                      type: string
                    sequence:
                      description: Sequence counts a Rollout's transitions from 1.
                      format: int64
                      type: integer
                    summary:
                      description: Summary describes the change and how far it got.
                        Outcomes have it, so that a late report loses nothing.
                      properties:
                        origin:
                          description: Origin is the commit that brought the change,
                            which may be older than the revision.
                          properties:
                            revision:
                              description: Revision is the commit's hash.
                              type: string
                            subject:
                              description: Subject is the first line of its message.
                              type: string
                          required:
                          - revision
                          type: object
                        plan:
                          description: Plan says what changes.
                          properties:
                            notes:
                              description: Notes name what was skipped, what matches
                                no pool or node, and other warnings.
                              items:
                                type: string
                              type: array
                            pools:
                              description: Pools are the affected pools.
                              items:
                                description: PoolSummary says what a change does to
                                  one pool.
                                properties:
                                  added:
                                    description: Added counts its new objects.
                                    format: int32
                                    type: integer
                                  cause:
                                    description: Cause is the file or field that brings
                                      that disruption.
                                    type: string
                                  changed:
                                    description: Changed counts its changed objects.
                                    format: int32
                                    type: integer
                                  disruption:
                                    description: Disruption is the worst that each
                                      of them goes through.
                                    enum:
                                    - None
                                    - Reload
                                    - Restart
                                    - Drain
                                    - Reboot
                                    - Irreconcilable
                                    type: string
                                  name:
                                    description: Name is the pool's.
                                    type: string
                                  nodes:
                                    description: Nodes is how many nodes it has after
                                      the change.
                                    format: int32
                                    type: integer
                                  oneWay:
                                    description: OneWay is set when the change cannot
                                      be undone.
                                    type: boolean
                                  removed:
                                    description: Removed counts its removed objects.
                                    format: int32
                                    type: integer
                                required:
                                - disruption
                                - name
                                - nodes
                                type: object
                              type: array
                          type: object
                        reboots:
                          description: Reboots counts the reboots that Perch caused,
                            those for going back included.
                          format: int32
                          type: integer
                        stages:
                          description: Stages says how far each affected pool got.
                          items:
                            description: StageStatus says how far one pool has got.
                            properties:
                              applied:
                                description: Applied is set once the objects that
                                  affect the pool are to be in the cluster.
                                type: boolean
                              approved:
                                description: Approved is set once a person has let
                                  the stage go on to promotion.
                                type: boolean
                              canaries:
                                description: Canaries are the nodes that try the change.
                                items:
                                  type: string
                                type: array
                              degraded:
                                description: Degraded names the ClusterOperators that
                                  were already so before the stage.
                                items:
                                  type: string
                                type: array
                              degradedSince:
                                description: DegradedSince is when another one turned
                                  so with no node on its way.
                                format: date-time
                                type: string
                              evidence:
                                description: Evidence is what the checks found.
                                properties:
                                  baseline:
                                    description: Baseline is what was found before
                                      the change.
                                    properties:
                                      failing:
                                        description: Failing names the Prometheus
                                          checks that were out of bounds.
                                        items:
                                          type: string
                                        type: array
                                      nodes:
                                        description: Nodes are the canaries that the
                                          probe saw.
                                        items:
                                          description: NodeBaseline is what the probe
                                            found on a node before a change.
                                          properties:
                                            failedUnits:
                                              description: FailedUnits are the systemd
                                                units that had failed.
                                              items:
                                                type: string
                                              type: array
                                            name:
                                              description: Name is the node's.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        type: array
                                    type: object
                                  checks:
                                    description: Checks holds the latest result of
                                      each check. Before the change, it holds only
                                      what is still awaited.
                                    items:
                                      description: CheckResult is the result of one
                                        check, for one node or for the stage as a
                                        whole.
                                      properties:
                                        message:
                                          description: Message says why.
                                          type: string
                                        name:
                                          description: Name is the check's name.
                                          type: string
                                        node:
                                          description: Node is set when the result
                                            is about one node.
                                          type: string
                                        verdict:
                                          description: Verdict is the result.
                                          enum:
                                          - Pass
                                          - Fail
                                          - Inconclusive
                                          type: string
                                      required:
                                      - name
                                      - verdict
                                      type: object
                                    type: array
                                  files:
                                    description: Files holds the fingerprints of the
                                      first changed files on one canary, without those
                                      that the plan masks.
                                    items:
                                      description: FileEvidence shows a changed file
                                        as it was on a node's disk.
                                      properties:
                                        after:
                                          description: After is unset until the probe
                                            has looked.
                                          properties:
                                            absent:
                                              description: Absent is set when there
                                                was no such file.
                                              type: boolean
                                            lines:
                                              description: Lines is what wc -l prints.
                                              format: int32
                                              type: integer
                                            sha256:
                                              description: SHA256 is what sha256sum
                                                prints.
                                              type: string
                                          type: object
                                        before:
                                          description: Before is unset where the probe
                                            did not look, as on a new machine.
                                          properties:
                                            absent:
                                              description: Absent is set when there
                                                was no such file.
                                              type: boolean
                                            lines:
                                              description: Lines is what wc -l prints.
                                              format: int32
                                              type: integer
                                            sha256:
                                              description: SHA256 is what sha256sum
                                                prints.
                                              type: string
                                          type: object
                                        node:
                                          description: Node is where it was read.
                                          type: string
                                        path:
                                          description: Path is the file's.
                                          type: string
                                      required:
                                      - node
                                      - path
                                      type: object
                                    type: array
                                  probed:
                                    description: Probed names the canaries on which
                                      the probe has finished in this round.
                                    items:
                                      type: string
                                    type: array
                                  round:
                                    description: 'Round identifies what the results
                                      belong to: the attempt, before or after the
                                      change, and the checks as they were defined.'
                                    type: string
                                  soaked:
                                    description: Soaked is set once the soak is over.
                                      Probed then starts anew, since the probe looks
                                      a second time.
                                    type: boolean
                                  trial:
                                    description: Trial identifies the attempt that
                                      the baseline and the files belong to.
                                    type: string
                                type: object
                              from:
                                description: From is the pool's rendered config before
                                  the stage.
                                type: string
                              hash:
                                description: Hash is the suffix of the rendered config
                                  that the canaries run, and that the pool must get.
                                type: string
                              maxUnavailable:
                                description: MaxUnavailable is how many of them may
                                  be out of service at once.
                                format: int32
                                type: integer
                              nodes:
                                description: Nodes is how many nodes the pool has.
                                format: int32
                                type: integer
                              note:
                                description: Note says why that is not the one asked
                                  for, or why no canary ran.
                                type: string
                              oneWay:
                                description: OneWay is set when the stage's change
                                  cannot be undone.
                                type: boolean
                              pool:
                                description: Pool is the pool's name.
                                type: string
                              replaced:
                                description: Replaced counts the canaries that were
                                  deleted while they were healthy.
                                format: int32
                                type: integer
                              rescuable:
                                description: Rescuable is set when the stage is one-way
                                  only because the status was lost. Its failed nodes
                                  are still sent back.
                                type: boolean
                              reshapes:
                                description: Reshapes names the changed pools that
                                  take nodes from this one or give it some.
                                items:
                                  type: string
                                type: array
                              since:
                                description: Since is when that step began.
                                format: date-time
                                type: string
                              step:
                                description: Step is what the stage is doing.
                                enum:
                                - Pending
                                - Mirror
                                - Render
                                - Baseline
                                - Canary
                                - Soak
                                - Approval
                                - Promote
                                - Done
                                type: string
                              strategy:
                                description: Strategy is the one in use.
                                enum:
                                - Playground
                                - InPlace
                                - None
                                type: string
                              trial:
                                description: Trial identifies the present attempt.
                                type: string
                              unready:
                                description: Unready names the DaemonSets that were
                                  already unwell on a node of the pool. It is the
                                  baseline for nodes that join.
                                items:
                                  type: string
                                type: array
                              updated:
                                description: Updated is how many of them run the change.
                                format: int32
                                type: integer
                            required:
                            - pool
                            - step
                            - strategy
                            type: object
                          type: array
                        subject:
                          description: Subject is the first line of the commit's message.
                          type: string
                      type: object
                    time:
                      description: Time is when it happened.
                      format: date-time
                      type: string
                  required:
                  - message
                  - phase
                  - reason
                  - sequence
                  - time
                  type: object
                type: array
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile request value, so a change of the annotation value
                  can be detected.
                type: string
              latest:
                description: Latest is Git's newest commit, which may differ from
                  the revision while a rollout is under way.
                properties:
                  digest:
                    description: Digest is that of the newest commit that built.
                    type: string
                  origin:
                    description: Origin is the first commit that Perch saw with that
                      digest.
                    properties:
                      revision:
                        description: Revision is the commit's hash.
                        type: string
                      subject:
                        description: Subject is the first line of its message.
                        type: string
                    required:
                    - revision
                    type: object
                  problem:
                    description: Problem says why the commit was rejected.
                    type: string
                  revision:
                    description: Revision is the commit's hash.
                    type: string
                type: object
              moves:
                description: Moves are the nodes that Perch has moved and still watches.
                items:
                  description: Move is a node that Perch has sent to another config.
                  properties:
                    bootID:
                      description: BootID is the last one seen. Another one is a reboot.
                      type: string
                    deadline:
                      description: Deadline is when the node must be healthy. It is
                        unset while the node drains.
                      format: date-time
                      type: string
                    from:
                      description: From is the rendered config that a rescue goes
                        back to.
                      type: string
                    message:
                      description: Message says what the node waits for, or why it
                        failed.
                      type: string
                    node:
                      description: Node is the node's name.
                      type: string
                    pool:
                      description: Pool is the node's own pool, never its playground.
                      type: string
                    restartedAt:
                      description: RestartedAt is when that sum last rose.
                      format: date-time
                      type: string
                    restarts:
                      description: Restarts is the sum over the node's other pods,
                        from when they were first seen ready.
                      format: int32
                      type: integer
                    startedAt:
                      description: StartedAt is when the node was sent to an update
                        that drains it, until it is healthy.
                      format: date-time
                      type: string
                    state:
                      description: State is how the node fares.
                      enum:
                      - Moving
                      - Healthy
                      - Failed
                      - Rescuing
                      - Lost
                      type: string
                    to:
                      description: To is the rendered config that the node is to run.
                      type: string
                    trial:
                      description: Trial is set when the node takes a change that
                        is on trial, and not one that is known to be good.
                      type: boolean
                    unhealthy:
                      description: |-
                        Unhealthy is set when the node was NotReady or Degraded, or had a pod that was not ready, when Perch last saw it.
                        If the node is then deleted, the change has failed.
                      type: boolean
                    unready:
                      description: Unready names the DaemonSets whose pods were already
                        unwell before the move.
                      items:
                        type: string
                      type: array
                    verified:
                      description: Verified is set once the node has been healthy
                        on these bytes. Moving is then a relapse, or a change of pool.
                      type: boolean
                  required:
                  - node
                  - pool
                  - state
                  - to
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              origin:
                description: Origin is the commit that brought the change, which may
                  be older than the revision.
                properties:
                  revision:
                    description: Revision is the commit's hash.
                    type: string
                  subject:
                    description: Subject is the first line of its message.
                    type: string
                required:
                - revision
                type: object
              outdated:
                description: Outdated is set while the MCO may not have caught up
                  with a changed KubeletConfig or ContainerRuntimeConfig.
                properties:
                  configs:
                    description: Configs are not believed.
                    items:
                      type: string
                    type: array
                  until:
                    description: Until is when they are believed again, since the
                      change evidently generated the same bytes.
                    format: date-time
                    type: string
                required:
                - configs
                - until
                type: object
              phase:
                description: Phase is where the revision stands.
                enum:
                - Rejected
                - Waiting
                - Canary
                - Soaking
                - Promoting
                - Complete
                - Halted
                - RollingBack
                - RolledBack
                type: string
              pin:
                description: Pin is set while a rollback overrules Git.
                properties:
                  overruled:
                    description: Overruled is Git's digest. The pin ends when Git
                      has another that the plan accepts, and that gives no pool what
                      Pools lists.
                    type: string
                  pools:
                    description: Pools say what the rollback took away from each pool.
                    items:
                      description: PoolDigest identifies what a set gives the nodes
                        of one pool.
                      properties:
                        digest:
                          description: Digest depends on the merged files, units,
                            arguments, labels and taints, and not on the objects'
                            names.
                          type: string
                        pool:
                          description: Pool is the pool's name.
                          type: string
                      required:
                      - digest
                      - pool
                      type: object
                    type: array
                  set:
                    description: Set is the one to run.
                    properties:
                      digest:
                        description: Digest identifies what the set puts on nodes.
                        type: string
                      key:
                        description: Key identifies its exact bytes, and names the
                          Secrets that hold them.
                        type: string
                      notes:
                        description: Notes are the warnings of its plan.
                        items:
                          type: string
                        type: array
                      origin:
                        description: Origin is the commit that first had this digest.
                        properties:
                          revision:
                            description: Revision is the commit's hash.
                            type: string
                          subject:
                            description: Subject is the first line of its message.
                            type: string
                        required:
                        - revision
                        type: object
                      revision:
                        description: Revision is the commit that it came from. It
                          is empty for what was live before the first rollout.
                        type: string
                      subject:
                        description: Subject is the first line of that commit's message.
                        type: string
                    required:
                    - digest
                    - key
                    type: object
                required:
                - set
                type: object
              plan:
                description: Plan says what changes.
                properties:
                  notes:
                    description: Notes name what was skipped, what matches no pool
                      or node, and other warnings.
                    items:
                      type: string
                    type: array
                  pools:
                    description: Pools are the affected pools.
                    items:
                      description: PoolSummary says what a change does to one pool.
                      properties:
                        added:
                          description: Added counts its new objects.
                          format: int32
                          type: integer
                        cause:
                          description: Cause is the file or field that brings that
                            disruption.
                          type: string
                        changed:
                          description: Changed counts its changed objects.
                          format: int32
                          type: integer
                        disruption:
                          description: Disruption is the worst that each of them goes
                            through.
                          enum:
                          - None
                          - Reload
                          - Restart
                          - Drain
                          - Reboot
                          - Irreconcilable
                          type: string
                        name:
                          description: Name is the pool's.
                          type: string
                        nodes:
                          description: Nodes is how many nodes it has after the change.
                          format: int32
                          type: integer
                        oneWay:
                          description: OneWay is set when the change cannot be undone.
                          type: boolean
                        removed:
                          description: Removed counts its removed objects.
                          format: int32
                          type: integer
                      required:
                      - disruption
                      - name
                      - nodes
                      type: object
                    type: array
                type: object
              reboots:
                description: Reboots counts the reboots that Perch caused, those for
                  going back included.
                format: int32
                type: integer
              reported:
                description: Reported is the sequence number of the last transition
                  that reached the status branch.
                format: int64
                type: integer
              revision:
                description: Revision is the commit that the phase is about.
                type: string
              run:
                description: Run is the rollout under way.
                properties:
                  approval:
                    description: Approval says why the plan waits for a person. It
                      is empty once it does not.
                    type: string
                  base:
                    description: Base is the key of the set to go back to.
                    type: string
                  committed:
                    description: Committed is set once a one-way change has begun.
                      Perch then reverts nothing.
                    type: boolean
                  final:
                    description: Final is set once the stages are done, and the objects
                      that change no node follow.
                    type: boolean
                  leftToUpgrade:
                    description: LeftToUpgrade names the pools that were released
                      for a cluster upgrade with nodes still to go. The run waits
                      for them.
                    items:
                      type: string
                    type: array
                  pools:
                    description: Pools are all that the run may hold. Rollouts that
                      share one take turns.
                    items:
                      type: string
                    type: array
                  spread:
                    description: Spread is set once a node other than a canary has
                      moved. A failure then halts.
                    type: boolean
                  startedAt:
                    description: StartedAt is when the run took its turn.
                    format: date-time
                    type: string
                  statusLost:
                    description: StatusLost is set when the base is what Perch found
                      live after its status was lost, and so is not known to be good.
                    type: boolean
                  stopped:
                    description: Stopped says why the run goes no further.
                    type: string
                  target:
                    description: Target is the set to reach.
                    properties:
                      digest:
                        description: Digest identifies what the set puts on nodes.
                        type: string
                      key:
                        description: Key identifies its exact bytes, and names the
                          Secrets that hold them.
                        type: string
                      notes:
                        description: Notes are the warnings of its plan.
                        items:
                          type: string
                        type: array
                      origin:
                        description: Origin is the commit that first had this digest.
                        properties:
                          revision:
                            description: Revision is the commit's hash.
                            type: string
                          subject:
                            description: Subject is the first line of its message.
                            type: string
                        required:
                        - revision
                        type: object
                      revision:
                        description: Revision is the commit that it came from. It
                          is empty for what was live before the first rollout.
                        type: string
                      subject:
                        description: Subject is the first line of that commit's message.
                        type: string
                    required:
                    - digest
                    - key
                    type: object
                  undo:
                    description: Undo is set while the run goes back to its base.
                    type: boolean
                required:
                - base
                - target
                type: object
              stages:
                description: Stages says how far each affected pool got.
                items:
                  description: StageStatus says how far one pool has got.
                  properties:
                    applied:
                      description: Applied is set once the objects that affect the
                        pool are to be in the cluster.
                      type: boolean
                    approved:
                      description: Approved is set once a person has let the stage
                        go on to promotion.
                      type: boolean
                    canaries:
                      description: Canaries are the nodes that try the change.
                      items:
                        type: string
                      type: array
                    degraded:
                      description: Degraded names the ClusterOperators that were already
                        so before the stage.
                      items:
                        type: string
                      type: array
                    degradedSince:
                      description: DegradedSince is when another one turned so with
                        no node on its way.
                      format: date-time
                      type: string
                    evidence:
                      description: Evidence is what the checks found.
                      properties:
                        baseline:
                          description: Baseline is what was found before the change.
                          properties:
                            failing:
                              description: Failing names the Prometheus checks that
                                were out of bounds.
                              items:
                                type: string
                              type: array
                            nodes:
                              description: Nodes are the canaries that the probe saw.
                              items:
                                description: NodeBaseline is what the probe found
                                  on a node before a change.
                                properties:
                                  failedUnits:
                                    description: FailedUnits are the systemd units
                                      that had failed.
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the node's.
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                          type: object
                        checks:
                          description: Checks holds the latest result of each check.
                            Before the change, it holds only what is still awaited.
                          items:
                            description: CheckResult is the result of one check, for
                              one node or for the stage as a whole.
                            properties:
                              message:
                                description: Message says why.
                                type: string
                              name:
                                description: Name is the check's name.
                                type: string
                              node:
                                description: Node is set when the result is about
                                  one node.
                                type: string
                              verdict:
                                description: Verdict is the result.
                                enum:
                                - Pass
                                - Fail
                                - Inconclusive
                                type: string
                            required:
                            - name
                            - verdict
                            type: object
                          type: array
                        files:
                          description: Files holds the fingerprints of the first changed
                            files on one canary, without those that the plan masks.
                          items:
                            description: FileEvidence shows a changed file as it was
                              on a node's disk.
                            properties:
                              after:
                                description: After is unset until the probe has looked.
                                properties:
                                  absent:
                                    description: Absent is set when there was no such
                                      file.
                                    type: boolean
                                  lines:
                                    description: Lines is what wc -l prints.
                                    format: int32
                                    type: integer
                                  sha256:
                                    description: SHA256 is what sha256sum prints.
                                    type: string
                                type: object
                              before:
                                description: Before is unset where the probe did not
                                  look, as on a new machine.
                                properties:
                                  absent:
                                    description: Absent is set when there was no such
                                      file.
                                    type: boolean
                                  lines:
                                    description: Lines is what wc -l prints.
                                    format: int32
                                    type: integer
                                  sha256:
                                    description: SHA256 is what sha256sum prints.
                                    type: string
                                type: object
                              node:
                                description: Node is where it was read.
                                type: string
                              path:
                                description: Path is the file's.
                                type: string
                            required:
                            - node
                            - path
                            type: object
                          type: array
                        probed:
                          description: Probed names the canaries on which the probe
                            has finished in this round.
                          items:
                            type: string
                          type: array
                        round:
                          description: 'Round identifies what the results belong to:
                            the attempt, before or after the change, and the checks
                            as they were defined.'
                          type: string
                        soaked:
                          description: Soaked is set once the soak is over. Probed
                            then starts anew, since the probe looks a second time.
                          type: boolean
                        trial:
                          description: Trial identifies the attempt that the baseline
                            and the files belong to.
                          type: string
                      type: object
                    from:
                      description: From is the pool's rendered config before the stage.
                      type: string
                    hash:
                      description: Hash is the suffix of the rendered config that
                        the canaries run, and that the pool must get.
                      type: string
                    maxUnavailable:
                      description: MaxUnavailable is how many of them may be out of
                        service at once.
                      format: int32
                      type: integer
                    nodes:
                      description: Nodes is how many nodes the pool has.
                      format: int32
                      type: integer
                    note:
                      description: Note says why that is not the one asked for, or
                        why no canary ran.
                      type: string
                    oneWay:
                      description: OneWay is set when the stage's change cannot be
                        undone.
                      type: boolean
                    pool:
                      description: Pool is the pool's name.
                      type: string
                    replaced:
                      description: Replaced counts the canaries that were deleted
                        while they were healthy.
                      format: int32
                      type: integer
                    rescuable:
                      description: Rescuable is set when the stage is one-way only
                        because the status was lost. Its failed nodes are still sent
                        back.
                      type: boolean
                    reshapes:
                      description: Reshapes names the changed pools that take nodes
                        from this one or give it some.
                      items:
                        type: string
                      type: array
                    since:
                      description: Since is when that step began.
                      format: date-time
                      type: string
                    step:
                      description: Step is what the stage is doing.
                      enum:
                      - Pending
                      - Mirror
                      - Render
                      - Baseline
                      - Canary
                      - Soak
                      - Approval
                      - Promote
                      - Done
                      type: string
                    strategy:
                      description: Strategy is the one in use.
                      enum:
                      - Playground
                      - InPlace
                      - None
                      type: string
                    trial:
                      description: Trial identifies the present attempt.
                      type: string
                    unready:
                      description: Unready names the DaemonSets that were already
                        unwell on a node of the pool. It is the baseline for nodes
                        that join.
                      items:
                        type: string
                      type: array
                    updated:
                      description: Updated is how many of them run the change.
                      format: int32
                      type: integer
                  required:
                  - pool
                  - step
                  - strategy
                  type: object
                type: array
              subject:
                description: Subject is the first line of the commit's message.
                type: string
              suspendedAt:
                description: SuspendedAt is when the present suspension began. The
                  time since then does not count as soak.
                format: date-time
                type: string
              synced:
                description: Synced identifies the objects that were last seen in
                  place. A difference from them is someone's edit.
                type: string
              timings:
                description: Timings say how long the latest node updates took. No
                  node starts one that would outlast its window.
                items:
                  description: Timing is how long one node took to drain, update and
                    become healthy.
                  properties:
                    pool:
                      description: Pool is the node's.
                      type: string
                    seconds:
                      description: Seconds is the time.
                      format: int32
                      type: integer
                  required:
                  - pool
                  - seconds
                  type: object
                type: array
              until:
                description: Until is when the present wait ends, where that is known.
                format: date-time
                type: string
              urgency:
                description: Urgency is set while a person lets one digest skip the
                  windows.
                properties:
                  digest:
                    description: Digest is the one that may.
                    type: string
                  force:
                    description: Force lets it cross a freeze too.
                    type: boolean
                required:
                - digest
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, because it becomes a
            label value
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
