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
        description: |-
          Rollout rolls the node configuration in one folder of a GitRepository out to the cluster's nodes. Each commit is tried on
          canary nodes first, and then promoted pool by pool.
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
            description: RolloutSpec says which configuration to roll out, in which
              order of pools, at what times, and with which checks.
            properties:
              after:
                description: |-
                  after lists Rollouts of other clusters that must complete a commit before this Rollout starts that commit. It requires
                  report.
                items:
                  description: Upstream is another cluster's Rollout, which reports
                    to the same status branch as this Rollout.
                  properties:
                    cluster:
                      description: cluster is the name under which the other cluster
                        reports to the status branch.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be lower-case letters, digits, dots and dashes
                        rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')
                    delay:
                      description: delay is how long to wait after the other Rollout
                        has completed the change.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration in h, m, s or ms, such as 45m
                          or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    rollout:
                      description: rollout is the name of the other cluster's Rollout.
                        The default is the name of this Rollout.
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
              anytime:
                description: |-
                  anytime names the worst disruption that needs no window: None, as for an SSH key, Reload or Restart. Freezes still
                  apply. By default, every change waits for a window.
                enum:
                - None
                - Reload
                - Restart
                - Drain
                - Reboot
                - Irreconcilable
                type: string
                x-kubernetes-validations:
                - message: must be None, Reload or Restart; to drain or reboot nodes
                    at any time, remove the windows
                  rule: self in ['None', 'Reload', 'Restart']
              buildTimeout:
                description: |-
                  buildTimeout is how long the MCO may take to build the OS image of a layered pool. If it takes longer, the commit fails.
                  The default is 2h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
                - message: must be a duration in h, m, s or ms, such as 45m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              checks:
                description: |-
                  checks lists additional checks that must pass on the canaries before a change is promoted to the rest of a pool, or
                  before or after each node.
                items:
                  description: Check is an additional condition that must hold on
                    the canaries before a change is promoted, or before or after each
                    node.
                  properties:
                    job:
                      description: job runs a container once on each canary, after
                        the canary has the change.
                      properties:
                        command:
                          description: |-
                            command replaces the image's entrypoint and arguments. The environment variables NODE_NAME and NODE_IP identify the
                            node in question, and POOL names its pool.
                          items:
                            maxLength: 16384
                            type: string
                          maxItems: 64
                          type: array
                        image:
                          description: image is the container's image.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        serviceAccountName:
                          description: |-
                            serviceAccountName names a ServiceAccount in Perch's namespace whose token is mounted in the container. By default, no
                            token is mounted.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must not be the controller's own ServiceAccount
                            rule: self != 'perch'
                        timeout:
                          default: 10m
                          description: timeout is how long the container may take,
                            including the pull of its image.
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
                      description: kernelArgument requires the running kernel to have
                        an argument, or to lack it.
                      properties:
                        absent:
                          description: absent requires the kernel to lack the argument.
                          type: boolean
                        name:
                          description: name is an argument such as nosmt or hugepages=16.
                            A name without "=" matches the argument with any value.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    module:
                      description: module requires a kernel module to be loaded, or
                        not to be.
                      properties:
                        absent:
                          description: absent requires the module not to be loaded.
                          type: boolean
                        name:
                          description: name is the name of the module, such as br_netfilter.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a module's name, such as br_netfilter
                            rule: self.matches('^[-_a-zA-Z0-9]+$')
                      required:
                      - name
                      type: object
                    mount:
                      description: mount requires a path to be a mount point.
                      properties:
                        options:
                          description: options lists the mount options that must be
                            set, spelled as findmnt shows them. The mount may have
                            other options too.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        path:
                          description: path is the mount point.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must start with /
                            rule: self.startsWith('/')
                        type:
                          description: type is the required filesystem type, such
                            as xfs. By default, any type passes.
                          maxLength: 64
                          type: string
                      required:
                      - path
                      type: object
                    name:
                      description: name identifies the check in the status.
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
                      description: pools limits the check to the stages of these pools.
                        If the list is empty, the check applies to every stage.
                      items:
                        maxLength: 63
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    prometheus:
                      description: prometheus runs a query repeatedly while the canaries
                        try the change, and compares the result with a bound.
                      properties:
                        expect:
                          description: |-
                            expect is the bound that every returned value must meet: one of < <= == != >= > followed by a number, such as "<
                            0.05".
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be one of < <= == != >= > and a number,
                              such as '< 0.05'
                            rule: self.matches('^(<|<=|==|!=|>=|>) *-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$')
                        for:
                          default: 2m
                          description: |-
                            for is how long a value may miss the bound before the check fails. Until then, the check is Inconclusive and the
                            rollout waits. For an AfterNode check, this is how long the node may take to recover. A BeforeNode check never fails.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        interval:
                          default: 30s
                          description: interval is the time between two queries.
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
                          description: |-
                            query is a PromQL instant query. Perch replaces $nodes with a regular expression that matches the names of the nodes
                            in question, and $pool with the name of the pool.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        secretRef:
                          description: |-
                            secretRef names a Secret with the credentials for url: either bearerToken, or username and password. The key ca.crt
                            may hold the server's CA.
                          properties:
                            name:
                              description: Name of the referent.
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: |-
                            url is the address of the Prometheus server. The default is the cluster's Thanos querier. Perch sends the token of its
                            ServiceAccount only to that default.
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
                      description: selinux requires a path to have an SELinux label.
                      properties:
                        label:
                          description: label is the required SELinux type, such as
                            container_var_lib_t, or a whole context.
                          maxLength: 256
                          minLength: 1
                          type: string
                        path:
                          description: path is the file or directory on the node.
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
                      description: sysctl requires a kernel parameter to have a value.
                      properties:
                        name:
                          description: name is the name of the parameter as sysctl
                            spells it, such as net.ipv4.ip_forward.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a name such as net.ipv4.ip_forward
                            rule: self.matches('^[a-z0-9_]+([./][^./ ]+)+$')
                        value:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            value is the required value. It is compared word by word, so the amount of white space does not matter. A number that
                            needs more than 32 bits must be in quotes.
                          maxLength: 256
                          x-kubernetes-int-or-string: true
                      required:
                      - name
                      - value
                      type: object
                    unit:
                      description: unit requires a systemd unit to be active, or allows
                        it to fail.
                      properties:
                        mayFail:
                          description: mayFail accepts the unit in any state. The
                            built-in check for newly failed units then ignores this
                            unit too.
                          type: boolean
                        name:
                          description: name is the name of the unit with its suffix,
                            such as chronyd.service.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: must be a unit's whole name, such as chronyd.service
                            rule: self.matches('^[^/ ]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice)$')
                      required:
                      - name
                      type: object
                    when:
                      description: |-
                        when lists the times at which a prometheus or job check runs: Canary (the default), BeforeNode and AfterNode. A
                        BeforeNode check that does not hold makes the rollout wait. An AfterNode check must pass before the next node starts.
                      items:
                        description: When is a time at which a check runs.
                        enum:
                        - Canary
                        - BeforeNode
                        - AfterNode
                        type: string
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: when is only for prometheus and job checks
                    rule: '!has(self.when) || has(self.prometheus) || has(self.job)'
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
                description: freezes lists the periods in which no node starts an
                  update, even inside a maintenance window.
                items:
                  description: Freeze is a period in which no node starts an update.
                  properties:
                    from:
                      description: from is when the freeze begins.
                      format: date-time
                      type: string
                    reason:
                      description: reason is shown in the status while a rollout waits
                        for the freeze to end.
                      maxLength: 256
                      type: string
                    to:
                      description: to is when the freeze ends. Nodes may start again
                        from this instant.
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
              guard:
                description: guard keeps pools paused, and takes what other tools
                  and people change in them through the same steps as a commit.
                properties:
                  pools:
                    description: pools lists the MachineConfigPools to guard. A pool
                      has at most one guard, whose windows and freezes bind every
                      Rollout.
                    items:
                      maxLength: 63
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  settle:
                    default: 2m
                    description: |-
                      settle is how long a pool's rendered config must stay the same before its canary starts, so that a change which renders
                      twice costs one reboot.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m, s or ms, such as 45m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                required:
                - pools
                type: object
              include:
                description: |-
                  include lists further kinds that the Rollout takes from its path. Objects of these kinds are skipped otherwise, because
                  many repositories hold them for another tool. Taking a kind off the list leaves its objects in the cluster as they are.
                items:
                  description: |-
                    IncludedKind is a kind that a Rollout takes from Git only if it is listed in include. Of a MachineConfiguration, Perch takes
                    only spec.nodeDisruptionPolicy.
                  enum:
                  - ImageDigestMirrorSet
                  - ImageTagMirrorSet
                  - ImageContentSourcePolicy
                  - MachineConfiguration
                  type: string
                maxItems: 4
                type: array
                x-kubernetes-list-type: set
              nodeTimeout:
                default: 45m
                description: |-
                  nodeTimeout is how long a node may take from the end of its drain until it is healthy again. A node that takes longer
                  counts as failed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
                - message: must be a duration in h, m, s or ms, such as 45m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              notify:
                description: notify lists the chat channels and webhooks that get
                  a message when a person is needed or a rollout ends.
                items:
                  description: Notification sends messages about a Rollout to one
                    chat channel or webhook.
                  properties:
                    events:
                      description: |-
                        events lists what to send. The default is AwaitingApproval, Rejected, Stalled, Halted, NodeLost, RolledBack and Complete.
                        The field is not called `on`, because YAML reads that key as true.
                      items:
                        description: NotificationEvent is a class of entries in a
                          Rollout's history.
                        enum:
                        - AwaitingApproval
                        - Rejected
                        - Stalled
                        - Halted
                        - NodeLost
                        - RolledBack
                        - Complete
                        - Requested
                        - Progress
                        - Notice
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    secretRef:
                      description: secretRef names a Secret with the service's URL
                        under address. For a webhook, the key token signs each body.
                      properties:
                        name:
                          description: Name of the referent.
                          type: string
                      required:
                      - name
                      type: object
                    type:
                      description: type is the kind of service that receives the messages.
                      enum:
                      - slack
                      - teams
                      - webhook
                      type: string
                  required:
                  - secretRef
                  - type
                  type: object
                maxItems: 8
                type: array
              optionalPools:
                description: |-
                  optionalPools lists pools that stages and checks may name although this cluster does not have them, so that several
                  clusters can share one spec. Any other pool name that exists neither in the cluster nor in Git stops the rollout.
                items:
                  maxLength: 63
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              path:
                default: .
                description: path is the kustomization, plain folder or single file
                  to build, relative to the root of the repository.
                maxLength: 1024
                type: string
              probe:
                default: true
                description: |-
                  probe runs a privileged, read-only pod on each node before and after the change. The pod verifies the changed files and
                  the systemd units, and on canaries it runs every check other than prometheus and job. It also allows a second
                  privileged pod, which repairs what the MCO's daemon leaves behind on a node.
                type: boolean
              report:
                description: report makes Perch record each step of a rollout as a
                  commit on a Git branch, the status branch.
                properties:
                  authorEmail:
                    default: perch@noreply.invalid
                    description: |-
                      authorEmail is the author address of the status commits. Git hosts show a signature as verified only if this address
                      belongs to the signing key.
                    maxLength: 254
                    type: string
                    x-kubernetes-validations:
                    - message: must be an email address
                      rule: self.matches('^[^<>@[:space:][:cntrl:]]+@[^<>@[:space:][:cntrl:]]+$')
                  branch:
                    description: branch is the branch that receives the status commits.
                      It must not be the branch that the configuration comes from.
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be a branch's short name, such as perch/status
                      rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*([./][A-Za-z0-9_-]+)*$')
                        && !self.endsWith('.lock') && !self.startsWith('refs/') &&
                        self != 'HEAD'
                  clusterName:
                    description: |-
                      clusterName is the name of this cluster's folder on the status branch. The default is the cluster's infrastructure
                      name.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be lower-case letters, digits, dots and dashes
                      rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')
                  commitStatus:
                    description: commitStatus makes Perch mark each commit of the
                      source as pending, successful or failed on this cluster.
                    properties:
                      address:
                        description: address is the root of the host's API, such as
                          https://git.example.com/api/v4. The default follows from
                          the source's url.
                        maxLength: 1024
                        pattern: ^https?://[^@?#\s]+$
                        type: string
                      secretRef:
                        description: |-
                          secretRef names a Secret with an access token or a GitHub App. The default is the Secret that pushes to the source's
                          repository.
                        properties:
                          name:
                            description: Name of the referent.
                            type: string
                        required:
                        - name
                        type: object
                      type:
                        description: type is the kind of Git host.
                        enum:
                        - github
                        - gitlab
                        - gitea
                        type: string
                    required:
                    - type
                    type: object
                  insecure:
                    description: insecure allows url to use plain HTTP to hosts other
                      than loopback.
                    type: boolean
                  secretRef:
                    description: |-
                      secretRef names the Secret with the credentials for pushing, which has the same keys as a GitRepository's Secret. If
                      url is unset, the default is the GitRepository's Secret. If url is set, the GitRepository's Secret is never used.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                  signingKeyRef:
                    description: |-
                      signingKeyRef names a Secret with the private key that signs the commits:
                      a PGP key under git.asc or an SSH key under identity, and its passphrase if it has one.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: url is the repository that holds the status branch.
                      The default is the url of the GitRepository in sourceRef.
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
              requireReason:
                description: |-
                  requireReason makes Perch ignore a request to skip windows, freezes or other clusters unless it has a reason. Going back
                  after an abort or a failure never needs one.
                type: boolean
              selfRescue:
                description: |-
                  selfRescue installs a systemd unit on each node just before its update. If the change takes the node's network, CRI-O
                  or kubelet away for longer than nodeTimeout, the unit restores the earlier config and reboots. It needs the probe.
                type: boolean
              sourceRef:
                description: sourceRef names the GitRepository, which lives in the
                  same namespace. A Rollout with a guard needs none.
                properties:
                  name:
                    description: Name of the referent.
                    type: string
                required:
                - name
                type: object
              stages:
                description: |-
                  stages sets the order in which MachineConfigPools take a change, and the canary of each pool. Affected pools that are
                  not listed follow with the default settings: first worker, then custom pools by name, and master last.
                items:
                  description: Stage says how one MachineConfigPool takes a change.
                  properties:
                    approval:
                      default: Automatic
                      description: |-
                        approval says whether a change is promoted as soon as its canaries have passed (Automatic), or only after `perch
                        promote` (Manual).
                      enum:
                      - Automatic
                      - Manual
                      type: string
                    canary:
                      description: canary says which nodes try the change before the
                        rest of the pool, and for how long.
                      properties:
                        machineSet:
                          description: |-
                            machineSet is the name of a MachineSet that Perch clones, so that new machines try the change and no production node
                            is at risk.
                          type: string
                        nodeSelector:
                          description: nodeSelector limits the canaries to the nodes
                            with these labels.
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
                          description: 'nodes is how many nodes try the change: a
                            number, or a percentage of the pool, rounded up. The default
                            is 1, and a stage has at most 100.'
                          maxLength: 4
                          pattern: ^([1-9][0-9]?|100)%$
                          x-kubernetes-int-or-string: true
                        soak:
                          description: soak is how long the canaries must stay healthy
                            before the change is promoted. The default is 10m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in h, m, s or ms, such as
                              45m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        spreadBy:
                          description: |-
                            spreadBy is the key of a node label, such as topology.kubernetes.io/zone. The number of canaries in nodes then applies
                            to each value of that label.
                          type: string
                        strategy:
                          description: |-
                            strategy says how the canaries get the change. Playground moves them into a temporary pool, and leaves their own pool
                            unchanged until they have passed. InPlace pauses their own pool, applies the change, and updates the canaries first.
                            None uses no canary. The default is Playground for the worker pool or with machineSet, and InPlace otherwise.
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
                      description: pool is the name of the MachineConfigPool.
                      maxLength: 63
                      minLength: 1
                      type: string
                    waves:
                      description: |-
                        waves splits the promotion into parts, each with a soak or an approval of its own. The rest of the pool follows the
                        last wave.
                      items:
                        description: Wave is a part of a promotion, after which Perch
                          watches the updated nodes before it goes on.
                        properties:
                          approval:
                            default: Automatic
                            description: approval says whether the next wave starts
                              as soon as the soak is over (Automatic), or only after
                              `perch promote` (Manual).
                            enum:
                            - Automatic
                            - Manual
                            type: string
                          nodes:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              nodes is how many nodes have the change when the wave ends, canaries and earlier waves included: a number, or a
                              percentage of the pool, rounded up.
                            maxLength: 4
                            pattern: ^([1-9][0-9]?|100)%$
                            x-kubernetes-int-or-string: true
                          soak:
                            description: soak is how long all updated nodes must stay
                              healthy before the next wave starts. By default there
                              is no soak.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration in h, m, s or ms, such as
                                45m or 1h30m
                              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        required:
                        - nodes
                        type: object
                      maxItems: 16
                      type: array
                    windows:
                      description: windows replaces the Rollout's maintenance windows
                        for this pool. Freezes apply to every pool.
                      items:
                        description: Window is a recurring maintenance window, in
                          which nodes may start an update.
                        properties:
                          duration:
                            description: duration is how long the window stays open.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be at least 1m
                              rule: duration(self) >= duration('1m')
                            - message: must be a duration in h, m, s or ms, such as
                                45m or 1h30m
                              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                          schedule:
                            description: |-
                              schedule says when the window opens, as a cron expression with five fields. For example, "0 2 * * 6" is each Saturday
                              at 02:00.
                            maxLength: 256
                            minLength: 1
                            type: string
                          timeZone:
                            default: UTC
                            description: timeZone is the IANA time zone in which schedule
                              is read, such as Europe/Berlin.
                            maxLength: 64
                            type: string
                        required:
                        - duration
                        - schedule
                        type: object
                      maxItems: 16
                      type: array
                  required:
                  - pool
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - pool
                x-kubernetes-list-type: map
              suspend:
                description: suspend stops Perch from updating further nodes and from
                  writing objects. Pools that Perch has paused stay paused.
                type: boolean
              windows:
                description: |-
                  windows lists the maintenance windows in which a node may start an update. If the list is empty, a node may start at
                  any time.
                items:
                  description: Window is a recurring maintenance window, in which
                    nodes may start an update.
                  properties:
                    duration:
                      description: duration is how long the window stays open.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be at least 1m
                        rule: duration(self) >= duration('1m')
                      - message: must be a duration in h, m, s or ms, such as 45m
                          or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    schedule:
                      description: |-
                        schedule says when the window opens, as a cron expression with five fields. For example, "0 2 * * 6" is each Saturday
                        at 02:00.
                      maxLength: 256
                      minLength: 1
                      type: string
                    timeZone:
                      default: UTC
                      description: timeZone is the IANA time zone in which schedule
                        is read, such as Europe/Berlin.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 64
                type: array
            type: object
            x-kubernetes-validations:
            - message: 'only prometheus and job checks work with probe: false'
              rule: '!has(self.checks) || self.probe || self.checks.all(c, has(c.prometheus)
                || has(c.job))'
            - message: after reads the status branch, so it needs report
              rule: '!has(self.after) || has(self.report)'
            - message: selfRescue needs the probe
              rule: '!has(self.selfRescue) || !self.selfRescue || self.probe'
            - message: needs sourceRef or guard; to end a guard that has no repository,
                delete the Rollout
              rule: has(self.sourceRef) || has(self.guard)
            - message: without sourceRef, report needs a url, and there is no commit
                for after or commitStatus
              rule: has(self.sourceRef) || !has(self.after) && (!has(self.report)
                || has(self.report.url) && !has(self.report.commitStatus))
          status:
            default:
              observedGeneration: -1
            description: |-
              RolloutStatus is the progress of a Rollout, and all the state that Perch needs to resume after a restart. A "set" is the
              group of objects that one commit builds to. Perch stores each set that the status names in Secrets.
            properties:
              approved:
                description: approved is the digest of a commit whose plan was approved,
                  and that has let a change by others go first.
                type: string
              conditions:
                description: |-
                  conditions holds the Ready, Reconciling and Stalled conditions, which follow the kstatus conventions. With
                  spec.report, it also holds Reported, and with spec.notify or commit statuses, Notified.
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
              deferred:
                description: deferred lists the nodes that rollouts have left out,
                  and that do not run their pool's config yet.
                items:
                  description: DeferredNode is a node that a rollout has left out,
                    because someone else had taken it out of service.
                  properties:
                    node:
                      description: node is the name of the node.
                      type: string
                    pool:
                      description: pool is the node's MachineConfigPool. Perch keeps
                        it paused until the node has caught up.
                      type: string
                    reason:
                      description: reason is Cordoned, NotReady, Skipped (by `perch
                        skip`) or Returned (back in service, and not updated yet).
                      enum:
                      - Cordoned
                      - NotReady
                      - Skipped
                      - Returned
                      type: string
                  required:
                  - node
                  - pool
                  - reason
                  type: object
                type: array
              digest:
                description: |-
                  digest is a hash of what the commit in revision puts on nodes. Commits with the same effect have the same digest.
                  Annotations such as nodeperch.dev/promote take the digest as their value.
                type: string
              failed:
                description: failed lists the digests that failed or were aborted.
                  Perch does not try them again until someone runs `perch retry`.
                items:
                  description: Failure is a change that failed or was aborted.
                  properties:
                    digest:
                      description: digest identifies the change that Perch does not
                        try again.
                      type: string
                    message:
                      description: message says what happened.
                      type: string
                    pools:
                      description: |-
                        pools identifies the configuration that the change gave each pool in which it failed. Perch does not try another
                        change that gives one of these pools the same configuration.
                      items:
                        description: PoolDigest identifies the configuration that
                          a set gives the nodes of one pool.
                        properties:
                          digest:
                            description: |-
                              digest is a hash of the pool's merged files, units, kernel arguments, labels and taints. The names of the objects do
                              not affect it.
                            type: string
                          pool:
                            description: pool is the name of the MachineConfigPool.
                            type: string
                        required:
                        - digest
                        - pool
                        type: object
                      type: array
                    repeats:
                      description: |-
                        repeats is set if this digest was never tried, because it gives a pool the same configuration as a digest that failed.
                        The value is the digest that failed.
                      type: string
                  required:
                  - digest
                  - message
                  type: object
                type: array
              good:
                description: |-
                  good lists the last three sets that are known to be good, newest first. The nodes run the first one unless a rollout
                  is in progress, and `perch rollback` can return to the others.
                items:
                  description: StoredSet names a set of objects that Perch keeps in
                    Secrets, so that a rollback does not need Git.
                  properties:
                    digest:
                      description: digest is a hash of what the set puts on nodes.
                      type: string
                    include:
                      description: include lists the optional kinds that were taken
                        from the commit. Going back to the set leaves the others as
                        they are.
                      items:
                        description: |-
                          IncludedKind is a kind that a Rollout takes from Git only if it is listed in include. Of a MachineConfiguration, Perch takes
                          only spec.nodeDisruptionPolicy.
                        enum:
                        - ImageDigestMirrorSet
                        - ImageTagMirrorSet
                        - ImageContentSourcePolicy
                        - MachineConfiguration
                        type: string
                      type: array
                    key:
                      description: key is a hash of the set's exact contents. It is
                        part of the names of the Secrets that hold the set.
                      type: string
                    notes:
                      description: notes lists the warnings from the set's plan.
                      items:
                        type: string
                      type: array
                    origin:
                      description: origin is the commit that first had this digest.
                      properties:
                        revision:
                          description: revision is the commit's hash.
                          type: string
                        subject:
                          description: subject is the first line of the commit's message.
                          type: string
                      required:
                      - revision
                      type: object
                    revision:
                      description: |-
                        revision is the commit that the set was built from. It is empty for the objects that were in the cluster before the
                        first rollout.
                      type: string
                    subject:
                      description: subject is the first line of that commit's message.
                      type: string
                  required:
                  - digest
                  - key
                  type: object
                type: array
              guarded:
                description: guarded lists the pools that this Rollout guards, and
                  what is pending for each.
                items:
                  description: GuardedPool is the state of one pool's guard. A pool
                    that has left spec.guard stays listed until Perch has released
                    it.
                  properties:
                    config:
                      description: config is the rendered MachineConfig that the pool's
                        nodes are kept on. It is empty while the pool is not held.
                      type: string
                    image:
                      description: image is the layered image that goes with config.
                      type: string
                    message:
                      description: message says why the pool is not held, or why it
                        has no render or no image.
                      type: string
                    name:
                      description: name is the name of the MachineConfigPool.
                      type: string
                    osConfigVersion:
                      description: osConfigVersion is the version of the MachineOSConfig
                        that image was built from.
                      type: string
                    pending:
                      description: pending is set while that render differs from config.
                      properties:
                        cause:
                          description: cause is the file or field that requires that
                            disruption.
                          type: string
                        disruption:
                          description: disruption is what a node goes through to take
                            the change.
                          enum:
                          - None
                          - Reload
                          - Restart
                          - Drain
                          - Reboot
                          - Irreconcilable
                          type: string
                        failed:
                          description: failed is true if this very render has failed
                            or was aborted.
                          type: boolean
                        oneWay:
                          description: oneWay is true if the change cannot be undone.
                          type: boolean
                        since:
                          description: since is when the oldest part of the change
                            was rendered.
                          format: date-time
                          type: string
                        sources:
                          description: sources lists the objects that have changed,
                            at most 20 of them.
                          items:
                            description: ChangedSource is an object that someone else
                              has changed.
                            properties:
                              action:
                                description: action is added, changed or removed.
                                type: string
                              manager:
                                description: manager is the tool, operator or client
                                  that wrote the object, where that is known.
                                type: string
                              object:
                                description: object is the kind and the name, as in
                                  "MachineConfig 50-chrony".
                                type: string
                            required:
                            - action
                            - object
                            type: object
                          type: array
                      required:
                      - disruption
                      - since
                      type: object
                    render:
                      description: render identifies what the MCO has last rendered
                        for the pool.
                      type: string
                    renderedAt:
                      description: renderedAt is when Perch first saw that render.
                      format: date-time
                      type: string
                    unrenderedSince:
                      description: unrenderedSince is set while the MCO has yet to
                        render the pool as its sources stand, or to build its image.
                      format: date-time
                      type: string
                    versions:
                      description: versions holds a NAME=VERSION pair for each of
                        the others' MachineConfigs that config was rendered from.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              held:
                description: held lists the MachineConfigPools that Perch has paused.
                items:
                  type: string
                type: array
              history:
                description: |-
                  history lists the latest transitions, oldest first. It also keeps every transition that has not reached the status
                  branch or a target in notified yet.
                items:
                  description: Transition is one step in the history of a Rollout.
                    With spec.report, each transition becomes a status commit.
                  properties:
                    deferred:
                      description: deferred lists the nodes that were deferred when
                        a rollout ended.
                      items:
                        description: DeferredNode is a node that a rollout has left
                          out, because someone else had taken it out of service.
                        properties:
                          node:
                            description: node is the name of the node.
                            type: string
                          pool:
                            description: pool is the node's MachineConfigPool. Perch
                              keeps it paused until the node has caught up.
                            type: string
                          reason:
                            description: reason is Cordoned, NotReady, Skipped (by
                              `perch skip`) or Returned (back in service, and not
                              updated yet).
                            enum:
                            - Cordoned
                            - NotReady
                            - Skipped
                            - Returned
                            type: string
                        required:
                        - node
                        - pool
                        - reason
                        type: object
                      type: array
                    digest:
                      description: digest is a hash of what that commit puts on nodes.
                      type: string
                    kind:
                      description: |-
                        kind is unset for a normal step of a rollout. Notice is an event that leaves the rollout's state unchanged. Repair is
                        the reversal of a manual edit, and says nothing about the commit.
                      enum:
                      - Notice
                      - Repair
                      type: string
                    message:
                      description: message is the message of the Ready condition after
                        the transition.
                      type: string
                    phase:
                      description: phase is the Rollout's phase after the transition.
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
                      description: reason is the reason of the Ready condition after
                        the transition.
                      type: string
                    request:
                      description: request is set on a Notice that records what a
                        person asked for.
                      properties:
                        action:
                          description: action is what was asked for.
                          enum:
                          - Promote
                          - Abort
                          - Retry
                          - Rollback
                          - Now
                          - Force
                          - SkipUpstream
                          - Suspend
                          - Resume
                          - Skip
                          - Unskip
                          type: string
                        reason:
                          description: reason is what the person gave as the reason,
                            such as a ticket number.
                          type: string
                        user:
                          description: user is who asked. It is unset if the request
                            came without a name.
                          type: string
                        verified:
                          description: verified is true if an admission policy made
                            sure that user is the name that the API server authenticated.
                          type: boolean
                      required:
                      - action
                      type: object
                    revision:
                      description: revision is the hash of the commit that phase describes.
                      type: string
                    sequence:
                      description: sequence numbers the transitions of a Rollout,
                        starting at 1.
                      format: int64
                      type: integer
                    summary:
                      description: |-
                        summary describes the change and how far it got. It is set when a rollout ends, so that a delayed status commit still
                        has the details. Once no status commit needs the plan and the stages, Perch removes them.
                      properties:
                        origin:
                          description: origin is the commit that introduced the change.
                            It is older than revision if later commits did not affect
                            the nodes.
                          properties:
                            revision:
                              description: revision is the commit's hash.
                              type: string
                            subject:
                              description: subject is the first line of the commit's
                                message.
                              type: string
                          required:
                          - revision
                          type: object
                        plan:
                          description: plan says which pools the change affects, and
                            how.
                          properties:
                            notes:
                              description: notes lists warnings, such as objects that
                                were skipped or that match no pool or node.
                              items:
                                type: string
                              type: array
                            pools:
                              description: pools lists the pools that the change affects.
                              items:
                                description: PoolSummary says what a change does to
                                  one pool.
                                properties:
                                  added:
                                    description: added counts the new objects that
                                      affect the pool.
                                    format: int32
                                    type: integer
                                  cause:
                                    description: cause is the file or field that requires
                                      that disruption.
                                    type: string
                                  changed:
                                    description: changed counts the changed objects
                                      that affect the pool.
                                    format: int32
                                    type: integer
                                  disruption:
                                    description: |-
                                      disruption is the most disruptive action that the change requires on the pool's nodes. Irreconcilable means that the
                                      MCO cannot apply the change to a running node.
                                    enum:
                                    - None
                                    - Reload
                                    - Restart
                                    - Drain
                                    - Reboot
                                    - Irreconcilable
                                    type: string
                                  name:
                                    description: name is the name of the MachineConfigPool.
                                    type: string
                                  nodes:
                                    description: nodes is the number of nodes in the
                                      pool after the change.
                                    format: int32
                                    type: integer
                                  oneWay:
                                    description: oneWay is true if the change cannot
                                      be undone.
                                    type: boolean
                                  ownCause:
                                    description: ownCause is the file or field that
                                      requires ownDisruption.
                                    type: string
                                  ownDisruption:
                                    description: |-
                                      ownDisruption is what the commit alone requires. It is set while the commit takes along a change by others, which
                                      disruption and cause then include.
                                    enum:
                                    - None
                                    - Reload
                                    - Restart
                                    - Drain
                                    - Reboot
                                    - Irreconcilable
                                    type: string
                                  removed:
                                    description: removed counts the removed objects
                                      that affected the pool.
                                    format: int32
                                    type: integer
                                  render:
                                    description: render identifies the rendered config
                                      that the plan is about, if the change comes
                                      from others.
                                    type: string
                                  sources:
                                    description: sources lists what others have changed
                                      in a guarded pool, and the rollout brings to
                                      its nodes.
                                    items:
                                      description: ChangedSource is an object that
                                        someone else has changed.
                                      properties:
                                        action:
                                          description: action is added, changed or
                                            removed.
                                          type: string
                                        manager:
                                          description: manager is the tool, operator
                                            or client that wrote the object, where
                                            that is known.
                                          type: string
                                        object:
                                          description: object is the kind and the
                                            name, as in "MachineConfig 50-chrony".
                                          type: string
                                      required:
                                      - action
                                      - object
                                      type: object
                                    type: array
                                required:
                                - disruption
                                - name
                                - nodes
                                type: object
                              type: array
                            takenAlong:
                              description: takenAlong names what others have changed
                                in the guarded pools, and a commit brings to their
                                nodes.
                              type: string
                          type: object
                        reboots:
                          description: reboots counts the node reboots that Perch
                            caused for this change, including those of a rollback.
                          format: int32
                          type: integer
                        stages:
                          description: stages lists the progress of each affected
                            pool.
                          items:
                            description: StageStatus is the progress of one pool.
                            properties:
                              abandoned:
                                description: abandoned lists the rendered MachineConfigs
                                  on which those nodes failed. Perch removes what
                                  is left of them.
                                items:
                                  type: string
                                type: array
                              applied:
                                description: applied is true once Perch has decided
                                  to write the changed objects that affect this pool
                                  to the cluster.
                                type: boolean
                              approved:
                                description: approved is true once someone has approved
                                  the promotion of this stage.
                                type: boolean
                              broken:
                                description: |-
                                  broken lists the nodes that have failed on an earlier one-way change, until they are healthy with this one. They go first,
                                  and wait neither for BeforeNode queries nor for etcd to be steady.
                                items:
                                  type: string
                                type: array
                              buildingSince:
                                description: buildingSince is when the stage began
                                  to wait for the image of a layered pool. It is unset
                                  once the image is built.
                                format: date-time
                                type: string
                              canaries:
                                description: canaries lists the nodes that try the
                                  change first.
                                items:
                                  type: string
                                type: array
                              degraded:
                                description: |-
                                  degraded lists the ClusterOperators that were already Degraded or unavailable before the stage. They do not fail the
                                  stage.
                                items:
                                  type: string
                                type: array
                              degradedSince:
                                description: degradedSince is when a ClusterOperator
                                  that was healthy before this stage became Degraded
                                  while no node was updating.
                                format: date-time
                                type: string
                              drifted:
                                description: drifted lists the nodes whose disk did
                                  not match their config before the change. Perch
                                  prefers other canaries.
                                items:
                                  type: string
                                type: array
                              evidence:
                                description: evidence holds the results of the probe
                                  and the checks.
                                properties:
                                  baseline:
                                    description: baseline records what was already
                                      failing before the change, so that the change
                                      is not blamed for it.
                                    properties:
                                      failing:
                                        description: failing lists the Prometheus
                                          checks that already missed their bounds
                                          before the change.
                                        items:
                                          type: string
                                        type: array
                                      nodes:
                                        description: nodes lists the canaries that
                                          the probe inspected before the change.
                                        items:
                                          description: NodeBaseline is what the probe
                                            found on a node before a change.
                                          properties:
                                            cannotPull:
                                              description: cannotPull is true if the
                                                node already failed to pull an image.
                                              type: boolean
                                            failedUnits:
                                              description: failedUnits lists the systemd
                                                units that had already failed, or
                                                kept crashing.
                                              items:
                                                type: string
                                              type: array
                                            kubeletUnreachable:
                                              description: kubeletUnreachable is true
                                                if the API server already failed to
                                                reach the node's kubelet.
                                              type: boolean
                                            name:
                                              description: name is the name of the
                                                node.
                                              type: string
                                            orderingCycles:
                                              description: orderingCycles lists the
                                                units that were already part of an
                                                ordering cycle.
                                              items:
                                                type: string
                                              type: array
                                            runningServices:
                                              description: runningServices lists the
                                                services that the boot had started,
                                                and that were still running.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - name
                                          type: object
                                        type: array
                                    type: object
                                  checks:
                                    description: |-
                                      checks lists the latest result of each check. Before the canaries have the change, it lists only the checks that Perch
                                      is still waiting for.
                                    items:
                                      description: CheckResult is the result of one
                                        check, for one node or for the stage as a
                                        whole.
                                      properties:
                                        message:
                                          description: message explains the verdict.
                                          type: string
                                        name:
                                          description: name is the check's name.
                                          type: string
                                        node:
                                          description: node is the node that the result
                                            is about. It is unset for a result about
                                            the whole stage.
                                          type: string
                                        verdict:
                                          description: verdict is Pass, Fail or Inconclusive.
                                            With Inconclusive, the rollout waits,
                                            and the change does not count as failed.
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
                                  crashes:
                                    description: crashes lists how often the services
                                      of each canary had crashed when the probe last
                                      found that canary sound.
                                    items:
                                      description: Crashes counts the failures after
                                        which systemd has restarted the services of
                                        one node, within one boot.
                                      properties:
                                        bootID:
                                          description: bootID identifies the boot.
                                          type: string
                                        node:
                                          description: node is the name of the node.
                                          type: string
                                        units:
                                          additionalProperties:
                                            format: int32
                                            type: integer
                                          description: units has the count for each
                                            service that has crashed.
                                          type: object
                                      required:
                                      - bootID
                                      type: object
                                    type: array
                                  files:
                                    description: files lists the hashes of the first
                                      few changed files on one canary. Files that
                                      look secret are left out.
                                    items:
                                      description: FileEvidence identifies the contents
                                        of a changed file on a node's disk.
                                      properties:
                                        after:
                                          description: after identifies the file's
                                            contents after the change. It is unset
                                            until the probe has run.
                                          properties:
                                            absent:
                                              description: absent is true if the file
                                                did not exist.
                                              type: boolean
                                            lines:
                                              description: lines is the number of
                                                lines in the file, as wc -l prints
                                                it.
                                              format: int32
                                              type: integer
                                            sha256:
                                              description: sha256 is the hash of the
                                                file, as sha256sum prints it.
                                              type: string
                                          type: object
                                        before:
                                          description: |-
                                            before identifies the file's contents before the change. It is unset if the probe did not run then, as on a new
                                            machine.
                                          properties:
                                            absent:
                                              description: absent is true if the file
                                                did not exist.
                                              type: boolean
                                            lines:
                                              description: lines is the number of
                                                lines in the file, as wc -l prints
                                                it.
                                              format: int32
                                              type: integer
                                            sha256:
                                              description: sha256 is the hash of the
                                                file, as sha256sum prints it.
                                              type: string
                                          type: object
                                        node:
                                          description: node is the node on which the
                                            probe read the file.
                                          type: string
                                        path:
                                          description: path is the absolute path of
                                            the file.
                                          type: string
                                      required:
                                      - node
                                      - path
                                      type: object
                                    type: array
                                  probed:
                                    description: probed lists the canaries on which
                                      the probe has finished in the current round.
                                    items:
                                      type: string
                                    type: array
                                  round:
                                    description: |-
                                      round identifies the run of checks that the results belong to. It changes with a new attempt, when the canaries get
                                      the change, and when spec.checks is edited.
                                    type: string
                                  soaked:
                                    description: soaked is true once the soak is over.
                                      The probe then runs on each canary a second
                                      time, so probed starts empty again.
                                    type: boolean
                                  trial:
                                    description: trial identifies the canary attempt
                                      that baseline and files belong to.
                                    type: string
                                  waitingSince:
                                    description: |-
                                      waitingSince is when the present look at the canaries began. The limits on waiting for a unit, an image or the kubelet
                                      count from then. It is unset once the look has a verdict.
                                    format: date-time
                                    type: string
                                type: object
                              from:
                                description: from is the name of the pool's rendered
                                  MachineConfig before the stage.
                                type: string
                              fromImage:
                                description: fromImage is the OS image that the nodes
                                  of a layered pool ran before the stage.
                                type: string
                              hash:
                                description: |-
                                  hash is the hash in the name of the rendered MachineConfig that the canaries run. The pool is promoted only to a
                                  rendered config with the same hash.
                                type: string
                              image:
                                description: image is the OS image that the canaries
                                  of a layered pool run. The pool is promoted only
                                  to the same image.
                                type: string
                              leftOut:
                                description: leftOut is the number of nodes that would
                                  have to move, but are cordoned, NotReady or skipped.
                                format: int32
                                type: integer
                              maxUnavailable:
                                description: maxUnavailable is how many nodes of the
                                  pool may be out of service at once.
                                format: int32
                                type: integer
                              nodes:
                                description: nodes is the number of nodes in the pool.
                                format: int32
                                type: integer
                              note:
                                description: note says why strategy differs from the
                                  one in the spec, or why no canary ran.
                                type: string
                              oneWay:
                                description: oneWay is true if the change to this
                                  pool cannot be undone.
                                type: boolean
                              oneWayByOthers:
                                description: oneWayByOthers is true while the stage
                                  takes along a one-way change that others have made
                                  to a guarded pool.
                                type: boolean
                              pool:
                                description: pool is the name of the MachineConfigPool.
                                type: string
                              replaced:
                                description: |-
                                  replaced counts the canaries that were deleted while they were healthy, such as spot instances. Too many of them fail
                                  the stage.
                                format: int32
                                type: integer
                              rescuable:
                                description: |-
                                  rescuable is true if oneWay is set only because the status was lost. Perch still returns failed nodes of this pool to
                                  their earlier config.
                                type: boolean
                              reshapes:
                                description: reshapes lists the changed MachineConfigPools
                                  through which nodes move into or out of this pool.
                                items:
                                  type: string
                                type: array
                              since:
                                description: since is when the current step began.
                                format: date-time
                                type: string
                              step:
                                description: |-
                                  step is what the stage is doing. In order: Pending (not started), Mirror (copying the pool's configs to a playground
                                  pool), Render (waiting for the MCO to render the change), Baseline (inspecting the canaries before the change), Canary
                                  (updating the canaries), Soak (watching the canaries), Approval (waiting for `perch promote`), Promote (updating the
                                  other nodes) and Done.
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
                                description: strategy is the canary strategy in use.
                                enum:
                                - Playground
                                - InPlace
                                - None
                                type: string
                              trial:
                                description: trial identifies the current canary attempt,
                                  so that the check results of an earlier attempt
                                  are not reused.
                                type: string
                              unready:
                                description: |-
                                  unready lists the DaemonSets that already had an unready pod on a node of the pool before the stage. Perch ignores
                                  them when it verifies a node that joins the pool.
                                items:
                                  type: string
                                type: array
                              updated:
                                description: updated is the number of nodes in the
                                  pool that run the change.
                                format: int32
                                type: integer
                              wave:
                                description: wave is the progress of a promotion in
                                  waves. It is unset if the stage has none.
                                properties:
                                  approved:
                                    description: approved is true once someone has
                                      approved the next wave.
                                    type: boolean
                                  nodes:
                                    description: nodes is how many nodes have the
                                      change when this wave ends.
                                    format: int32
                                    type: integer
                                  number:
                                    description: number counts the waves from 1. The
                                      nodes that are left after the waves of the spec
                                      are the last wave.
                                    format: int32
                                    type: integer
                                  of:
                                    description: of is the number of the last wave.
                                    format: int32
                                    type: integer
                                  since:
                                    description: since is when the wave began.
                                    format: date-time
                                    type: string
                                  soaked:
                                    description: soaked is true once the soak is over.
                                      The probe then looks at the updated nodes again.
                                    type: boolean
                                  soakingSince:
                                    description: soakingSince is when the wave's last
                                      node became healthy. It is unset while nodes
                                      are being updated.
                                    format: date-time
                                    type: string
                                required:
                                - nodes
                                - number
                                - of
                                - since
                                type: object
                            required:
                            - pool
                            - step
                            - strategy
                            type: object
                          type: array
                        subject:
                          description: subject is the first line of the commit's message.
                          type: string
                      type: object
                    time:
                      description: time is when the transition happened.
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
                description: latest is the newest commit in Git. It may differ from
                  revision while a rollout is in progress.
                properties:
                  digest:
                    description: digest is the digest of the newest commit that built
                      successfully.
                    type: string
                  origin:
                    description: origin is the first commit that Perch saw with that
                      digest.
                    properties:
                      revision:
                        description: revision is the commit's hash.
                        type: string
                      subject:
                        description: subject is the first line of the commit's message.
                        type: string
                    required:
                    - revision
                    type: object
                  problem:
                    description: problem says why the commit was rejected. It is empty
                      if the commit was accepted.
                    type: string
                  revision:
                    description: revision is the commit's hash.
                    type: string
                type: object
              moves:
                description: moves lists the nodes that Perch has told to update and
                  is still watching.
                items:
                  description: 'Move is the update of one node: Perch has set the
                    node''s desiredConfig, and watches the result.'
                  properties:
                    baseline:
                      description: baseline is what the probe found on the node before
                        the change.
                      properties:
                        cannotPull:
                          description: cannotPull is true if the node already failed
                            to pull an image.
                          type: boolean
                        failedUnits:
                          description: failedUnits lists the systemd units that had
                            already failed, or kept crashing.
                          items:
                            type: string
                          type: array
                        kubeletUnreachable:
                          description: kubeletUnreachable is true if the API server
                            already failed to reach the node's kubelet.
                          type: boolean
                        name:
                          description: name is the name of the node.
                          type: string
                        orderingCycles:
                          description: orderingCycles lists the units that were already
                            part of an ordering cycle.
                          items:
                            type: string
                          type: array
                        runningServices:
                          description: runningServices lists the services that the
                            boot had started, and that were still running.
                          items:
                            type: string
                          type: array
                      required:
                      - name
                      type: object
                    bootID:
                      description: bootID is the boot ID that the node last reported.
                        Perch counts a reboot when the ID changes.
                      type: string
                    calledBack:
                      description: |-
                        calledBack is true while Perch ends a drain that began for a change that was given up, so that the node never gets
                        that change.
                      type: boolean
                    daemonError:
                      description: daemonError is the first error that the MCO's daemon
                        reported while it applied the change. Later errors often hide
                        it.
                      type: string
                    deadline:
                      description: deadline is the time by which the node must be
                        healthy. It is unset while the node drains.
                      format: date-time
                      type: string
                    earlierError:
                      description: |-
                        earlierError is the error that an earlier one-way change had left on the node when it was sent to the fix. The daemon
                        reports that error until its update ends, so it does not fail the fix.
                      type: string
                    from:
                      description: from is the rendered MachineConfig that the node
                        returns to if the update fails.
                      type: string
                    fromImage:
                      description: fromImage is the layered OS image that the node
                        returns to if the update fails.
                      type: string
                    message:
                      description: message says what the node waits for, or why it
                        failed.
                      type: string
                    needsRepair:
                      description: needsRepair is true if a Lost node runs, and message
                        says what an administrator must repair on it.
                      type: boolean
                    node:
                      description: node is the name of the node.
                      type: string
                    pool:
                      description: pool is the MachineConfigPool that the node normally
                        belongs to, even while the node is in a playground pool.
                      type: string
                    previous:
                      description: |-
                        previous lists the rendered MachineConfigs that the node is leaving, oldest first. It is cleared once Perch knows that
                        nothing of them is left on the disk.
                      items:
                        type: string
                      type: array
                    previousImage:
                      description: previousImage is the layered OS image that the
                        node had with the last config in previous.
                      type: string
                    rebooted:
                      description: rebooted is true once the node has reported another
                        boot ID than it had when it was sent.
                      type: boolean
                    restartedAt:
                      description: restartedAt is when restarts last rose.
                      format: date-time
                      type: string
                    restarts:
                      description: |-
                        restarts is the total restart count of the node's DaemonSet pods, other than those in unready. It is first recorded
                        when those pods are ready, and a rise shows a crash.
                      format: int32
                      type: integer
                    startedAt:
                      description: startedAt is when the node was told to start an
                        update that drains it. It is cleared once the node is healthy.
                      format: date-time
                      type: string
                    state:
                      description: |-
                        state is Moving (updating, or not verified yet), Healthy (updated and verified), Failed (unhealthy on the change),
                        Rescuing (returning to the config in from) or Lost (did not recover, and needs an administrator).
                      enum:
                      - Moving
                      - Healthy
                      - Failed
                      - Rescuing
                      - Lost
                      type: string
                    to:
                      description: to is the rendered MachineConfig that the node
                        is updating to.
                      type: string
                    toImage:
                      description: toImage is the layered OS image that the node is
                        updating to.
                      type: string
                    trial:
                      description: |-
                        trial is true if the config in to holds the change that is being rolled out, and false if that config is already known
                        to be good.
                      type: boolean
                    unhealthy:
                      description: |-
                        unhealthy is true if the node was NotReady or Degraded, or had an unready pod, when Perch last saw it. If such a node
                        is deleted, the change counts as failed.
                      type: boolean
                    unready:
                      description: |-
                        unready lists the DaemonSets whose pods on this node were already unready before the update. They do not fail the
                        node.
                      items:
                        type: string
                      type: array
                    verified:
                      description: |-
                        verified is true once the node has been healthy with this configuration. If state is Moving again, the node has become
                        unhealthy since, or is changing pools.
                      type: boolean
                  required:
                  - node
                  - pool
                  - state
                  - to
                  type: object
                type: array
              notified:
                description: notified says how much of history has reached each entry
                  of spec.notify, and the commit statuses.
                items:
                  description: Delivery says how much of the history one target has
                    received.
                  properties:
                    open:
                      description: |-
                        open lists the commits whose commit status is still to change with the rollout, oldest first. The history may have
                        dropped their entries by then.
                      items:
                        description: OpenCommit is a commit that has a commit status,
                          and has not succeeded.
                        properties:
                          digest:
                            description: digest is a hash of what the commit puts
                              on nodes. A rejected commit has none.
                            type: string
                          phase:
                            description: phase is the phase that the commit's status
                              shows.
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
                          revision:
                            description: revision is the hash of the commit.
                            type: string
                        required:
                        - phase
                        - revision
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    problem:
                      description: problem says why the last try failed.
                      type: string
                    queued:
                      description: queued lists the commits that have a pending commit
                        status while they wait behind another rollout, oldest first.
                      items:
                        description: OpenCommit is a commit that has a commit status,
                          and has not succeeded.
                        properties:
                          digest:
                            description: digest is a hash of what the commit puts
                              on nodes. A rejected commit has none.
                            type: string
                          phase:
                            description: phase is the phase that the commit's status
                              shows.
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
                          revision:
                            description: revision is the hash of the commit.
                            type: string
                        required:
                        - phase
                        - revision
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    sequence:
                      description: sequence is that of the last entry of history that
                        the target has received or does not need.
                      format: int64
                      type: integer
                    target:
                      description: target is TYPE/SECRET for an entry of spec.notify,
                        or commitStatus.
                      type: string
                  required:
                  - target
                  type: object
                type: array
              observedGeneration:
                description: observedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
              origin:
                description: origin is the commit that introduced the change. It is
                  older than revision if later commits did not affect the nodes.
                properties:
                  revision:
                    description: revision is the commit's hash.
                    type: string
                  subject:
                    description: subject is the first line of the commit's message.
                    type: string
                required:
                - revision
                type: object
              outdated:
                description: outdated is set while the MCO may not have processed
                  a changed KubeletConfig or ContainerRuntimeConfig yet.
                properties:
                  configs:
                    description: configs lists the rendered MachineConfigs that Perch
                      waits for the MCO to replace.
                    items:
                      type: string
                    type: array
                  until:
                    description: until is when Perch stops waiting, and concludes
                      that the change rendered to the same config.
                    format: date-time
                    type: string
                required:
                - configs
                - until
                type: object
              phase:
                description: phase says how far the commit in revision has got.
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
                description: pin is set after `perch rollback`, while the nodes are
                  kept on an earlier good set instead of the newest commit.
                properties:
                  overruled:
                    description: |-
                      overruled is the digest that Git had at the time of the rollback. The pin ends when Git has a different digest whose
                      plan is accepted, and which gives no pool the configuration listed in pools.
                    type: string
                  pools:
                    description: pools identifies the configuration that the rollback
                      removed from each pool.
                    items:
                      description: PoolDigest identifies the configuration that a
                        set gives the nodes of one pool.
                      properties:
                        digest:
                          description: |-
                            digest is a hash of the pool's merged files, units, kernel arguments, labels and taints. The names of the objects do
                            not affect it.
                          type: string
                        pool:
                          description: pool is the name of the MachineConfigPool.
                          type: string
                      required:
                      - digest
                      - pool
                      type: object
                    type: array
                  set:
                    description: set is the set that the nodes are kept on.
                    properties:
                      digest:
                        description: digest is a hash of what the set puts on nodes.
                        type: string
                      include:
                        description: include lists the optional kinds that were taken
                          from the commit. Going back to the set leaves the others
                          as they are.
                        items:
                          description: |-
                            IncludedKind is a kind that a Rollout takes from Git only if it is listed in include. Of a MachineConfiguration, Perch takes
                            only spec.nodeDisruptionPolicy.
                          enum:
                          - ImageDigestMirrorSet
                          - ImageTagMirrorSet
                          - ImageContentSourcePolicy
                          - MachineConfiguration
                          type: string
                        type: array
                      key:
                        description: key is a hash of the set's exact contents. It
                          is part of the names of the Secrets that hold the set.
                        type: string
                      notes:
                        description: notes lists the warnings from the set's plan.
                        items:
                          type: string
                        type: array
                      origin:
                        description: origin is the commit that first had this digest.
                        properties:
                          revision:
                            description: revision is the commit's hash.
                            type: string
                          subject:
                            description: subject is the first line of the commit's
                              message.
                            type: string
                        required:
                        - revision
                        type: object
                      revision:
                        description: |-
                          revision is the commit that the set was built from. It is empty for the objects that were in the cluster before the
                          first rollout.
                        type: string
                      subject:
                        description: subject is the first line of that commit's message.
                        type: string
                    required:
                    - digest
                    - key
                    type: object
                required:
                - set
                type: object
              plan:
                description: plan says which pools the change affects, and how.
                properties:
                  notes:
                    description: notes lists warnings, such as objects that were skipped
                      or that match no pool or node.
                    items:
                      type: string
                    type: array
                  pools:
                    description: pools lists the pools that the change affects.
                    items:
                      description: PoolSummary says what a change does to one pool.
                      properties:
                        added:
                          description: added counts the new objects that affect the
                            pool.
                          format: int32
                          type: integer
                        cause:
                          description: cause is the file or field that requires that
                            disruption.
                          type: string
                        changed:
                          description: changed counts the changed objects that affect
                            the pool.
                          format: int32
                          type: integer
                        disruption:
                          description: |-
                            disruption is the most disruptive action that the change requires on the pool's nodes. Irreconcilable means that the
                            MCO cannot apply the change to a running node.
                          enum:
                          - None
                          - Reload
                          - Restart
                          - Drain
                          - Reboot
                          - Irreconcilable
                          type: string
                        name:
                          description: name is the name of the MachineConfigPool.
                          type: string
                        nodes:
                          description: nodes is the number of nodes in the pool after
                            the change.
                          format: int32
                          type: integer
                        oneWay:
                          description: oneWay is true if the change cannot be undone.
                          type: boolean
                        ownCause:
                          description: ownCause is the file or field that requires
                            ownDisruption.
                          type: string
                        ownDisruption:
                          description: |-
                            ownDisruption is what the commit alone requires. It is set while the commit takes along a change by others, which
                            disruption and cause then include.
                          enum:
                          - None
                          - Reload
                          - Restart
                          - Drain
                          - Reboot
                          - Irreconcilable
                          type: string
                        removed:
                          description: removed counts the removed objects that affected
                            the pool.
                          format: int32
                          type: integer
                        render:
                          description: render identifies the rendered config that
                            the plan is about, if the change comes from others.
                          type: string
                        sources:
                          description: sources lists what others have changed in a
                            guarded pool, and the rollout brings to its nodes.
                          items:
                            description: ChangedSource is an object that someone else
                              has changed.
                            properties:
                              action:
                                description: action is added, changed or removed.
                                type: string
                              manager:
                                description: manager is the tool, operator or client
                                  that wrote the object, where that is known.
                                type: string
                              object:
                                description: object is the kind and the name, as in
                                  "MachineConfig 50-chrony".
                                type: string
                            required:
                            - action
                            - object
                            type: object
                          type: array
                      required:
                      - disruption
                      - name
                      - nodes
                      type: object
                    type: array
                  takenAlong:
                    description: takenAlong names what others have changed in the
                      guarded pools, and a commit brings to their nodes.
                    type: string
                type: object
              reboots:
                description: reboots counts the node reboots that Perch caused for
                  this change, including those of a rollback.
                format: int32
                type: integer
              reported:
                description: reported is the sequence of the last entry of history
                  that reached the status branch.
                format: int64
                type: integer
              revision:
                description: revision is the hash of the commit that phase describes.
                type: string
              run:
                description: run is the rollout in progress. It is unset if there
                  is none.
                properties:
                  approval:
                    description: approval says why the plan needs `perch promote`
                      before it starts. It is empty if no approval is outstanding.
                    type: string
                  base:
                    description: base is the key of the stored set that a rollback
                      restores.
                    type: string
                  committed:
                    description: committed is true once a one-way change, which cannot
                      be undone, has begun. From then on, Perch reverts no object.
                    type: boolean
                  final:
                    description: final is true once every stage is done, and Perch
                      writes the remaining objects, which change no node.
                    type: boolean
                  foreign:
                    description: foreign is true if the change comes from others,
                      and not from a commit. The rollout then writes no object.
                    type: boolean
                  leftToUpgrade:
                    description: |-
                      leftToUpgrade lists the pools that Perch unpaused for a cluster upgrade before all their nodes had the change. The
                      rollout waits for the MCO to finish those pools.
                    items:
                      type: string
                    type: array
                  policyLast:
                    description: policyLast is true if the node disruption policy
                      is written after the last stage, as it is for `perch rollback`.
                    type: boolean
                  pools:
                    description: pools lists every pool that this rollout may pause.
                      Rollouts that share a pool run one after the other.
                    items:
                      type: string
                    type: array
                  spread:
                    description: |-
                      spread is true once a node other than a canary has been told to update. From then on, a failure halts the rollout
                      instead of rolling it back.
                    type: boolean
                  startedAt:
                    description: |-
                      startedAt is when the rollout started. It is unset while the rollout waits to start, for example behind another
                      Rollout.
                    format: date-time
                    type: string
                  statusLost:
                    description: |-
                      statusLost is true if base is what Perch found in the cluster after this status was lost, for example in a restore.
                      Such a base is not known to be good.
                    type: boolean
                  stopped:
                    description: stopped says why the rollout was stopped, such as
                      a failure or an abort. It is empty while the rollout goes forward.
                    type: string
                  target:
                    description: target is the set of objects that is being rolled
                      out.
                    properties:
                      digest:
                        description: digest is a hash of what the set puts on nodes.
                        type: string
                      include:
                        description: include lists the optional kinds that were taken
                          from the commit. Going back to the set leaves the others
                          as they are.
                        items:
                          description: |-
                            IncludedKind is a kind that a Rollout takes from Git only if it is listed in include. Of a MachineConfiguration, Perch takes
                            only spec.nodeDisruptionPolicy.
                          enum:
                          - ImageDigestMirrorSet
                          - ImageTagMirrorSet
                          - ImageContentSourcePolicy
                          - MachineConfiguration
                          type: string
                        type: array
                      key:
                        description: key is a hash of the set's exact contents. It
                          is part of the names of the Secrets that hold the set.
                        type: string
                      notes:
                        description: notes lists the warnings from the set's plan.
                        items:
                          type: string
                        type: array
                      origin:
                        description: origin is the commit that first had this digest.
                        properties:
                          revision:
                            description: revision is the commit's hash.
                            type: string
                          subject:
                            description: subject is the first line of the commit's
                              message.
                            type: string
                        required:
                        - revision
                        type: object
                      revision:
                        description: |-
                          revision is the commit that the set was built from. It is empty for the objects that were in the cluster before the
                          first rollout.
                        type: string
                      subject:
                        description: subject is the first line of that commit's message.
                        type: string
                    required:
                    - digest
                    - key
                    type: object
                  undo:
                    description: undo is true while Perch restores the set that base
                      names.
                    type: boolean
                required:
                - base
                - target
                type: object
              skipUpstream:
                description: skipUpstream is a digest that may start without waiting
                  for the clusters in spec.after.
                type: string
              skipped:
                description: skipped lists the nodes whose label nodeperch.dev/skip
                  is recorded in history.
                items:
                  type: string
                type: array
              stages:
                description: stages lists the progress of each affected pool.
                items:
                  description: StageStatus is the progress of one pool.
                  properties:
                    abandoned:
                      description: abandoned lists the rendered MachineConfigs on
                        which those nodes failed. Perch removes what is left of them.
                      items:
                        type: string
                      type: array
                    applied:
                      description: applied is true once Perch has decided to write
                        the changed objects that affect this pool to the cluster.
                      type: boolean
                    approved:
                      description: approved is true once someone has approved the
                        promotion of this stage.
                      type: boolean
                    broken:
                      description: |-
                        broken lists the nodes that have failed on an earlier one-way change, until they are healthy with this one. They go first,
                        and wait neither for BeforeNode queries nor for etcd to be steady.
                      items:
                        type: string
                      type: array
                    buildingSince:
                      description: buildingSince is when the stage began to wait for
                        the image of a layered pool. It is unset once the image is
                        built.
                      format: date-time
                      type: string
                    canaries:
                      description: canaries lists the nodes that try the change first.
                      items:
                        type: string
                      type: array
                    degraded:
                      description: |-
                        degraded lists the ClusterOperators that were already Degraded or unavailable before the stage. They do not fail the
                        stage.
                      items:
                        type: string
                      type: array
                    degradedSince:
                      description: degradedSince is when a ClusterOperator that was
                        healthy before this stage became Degraded while no node was
                        updating.
                      format: date-time
                      type: string
                    drifted:
                      description: drifted lists the nodes whose disk did not match
                        their config before the change. Perch prefers other canaries.
                      items:
                        type: string
                      type: array
                    evidence:
                      description: evidence holds the results of the probe and the
                        checks.
                      properties:
                        baseline:
                          description: baseline records what was already failing before
                            the change, so that the change is not blamed for it.
                          properties:
                            failing:
                              description: failing lists the Prometheus checks that
                                already missed their bounds before the change.
                              items:
                                type: string
                              type: array
                            nodes:
                              description: nodes lists the canaries that the probe
                                inspected before the change.
                              items:
                                description: NodeBaseline is what the probe found
                                  on a node before a change.
                                properties:
                                  cannotPull:
                                    description: cannotPull is true if the node already
                                      failed to pull an image.
                                    type: boolean
                                  failedUnits:
                                    description: failedUnits lists the systemd units
                                      that had already failed, or kept crashing.
                                    items:
                                      type: string
                                    type: array
                                  kubeletUnreachable:
                                    description: kubeletUnreachable is true if the
                                      API server already failed to reach the node's
                                      kubelet.
                                    type: boolean
                                  name:
                                    description: name is the name of the node.
                                    type: string
                                  orderingCycles:
                                    description: orderingCycles lists the units that
                                      were already part of an ordering cycle.
                                    items:
                                      type: string
                                    type: array
                                  runningServices:
                                    description: runningServices lists the services
                                      that the boot had started, and that were still
                                      running.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - name
                                type: object
                              type: array
                          type: object
                        checks:
                          description: |-
                            checks lists the latest result of each check. Before the canaries have the change, it lists only the checks that Perch
                            is still waiting for.
                          items:
                            description: CheckResult is the result of one check, for
                              one node or for the stage as a whole.
                            properties:
                              message:
                                description: message explains the verdict.
                                type: string
                              name:
                                description: name is the check's name.
                                type: string
                              node:
                                description: node is the node that the result is about.
                                  It is unset for a result about the whole stage.
                                type: string
                              verdict:
                                description: verdict is Pass, Fail or Inconclusive.
                                  With Inconclusive, the rollout waits, and the change
                                  does not count as failed.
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
                        crashes:
                          description: crashes lists how often the services of each
                            canary had crashed when the probe last found that canary
                            sound.
                          items:
                            description: Crashes counts the failures after which systemd
                              has restarted the services of one node, within one boot.
                            properties:
                              bootID:
                                description: bootID identifies the boot.
                                type: string
                              node:
                                description: node is the name of the node.
                                type: string
                              units:
                                additionalProperties:
                                  format: int32
                                  type: integer
                                description: units has the count for each service
                                  that has crashed.
                                type: object
                            required:
                            - bootID
                            type: object
                          type: array
                        files:
                          description: files lists the hashes of the first few changed
                            files on one canary. Files that look secret are left out.
                          items:
                            description: FileEvidence identifies the contents of a
                              changed file on a node's disk.
                            properties:
                              after:
                                description: after identifies the file's contents
                                  after the change. It is unset until the probe has
                                  run.
                                properties:
                                  absent:
                                    description: absent is true if the file did not
                                      exist.
                                    type: boolean
                                  lines:
                                    description: lines is the number of lines in the
                                      file, as wc -l prints it.
                                    format: int32
                                    type: integer
                                  sha256:
                                    description: sha256 is the hash of the file, as
                                      sha256sum prints it.
                                    type: string
                                type: object
                              before:
                                description: |-
                                  before identifies the file's contents before the change. It is unset if the probe did not run then, as on a new
                                  machine.
                                properties:
                                  absent:
                                    description: absent is true if the file did not
                                      exist.
                                    type: boolean
                                  lines:
                                    description: lines is the number of lines in the
                                      file, as wc -l prints it.
                                    format: int32
                                    type: integer
                                  sha256:
                                    description: sha256 is the hash of the file, as
                                      sha256sum prints it.
                                    type: string
                                type: object
                              node:
                                description: node is the node on which the probe read
                                  the file.
                                type: string
                              path:
                                description: path is the absolute path of the file.
                                type: string
                            required:
                            - node
                            - path
                            type: object
                          type: array
                        probed:
                          description: probed lists the canaries on which the probe
                            has finished in the current round.
                          items:
                            type: string
                          type: array
                        round:
                          description: |-
                            round identifies the run of checks that the results belong to. It changes with a new attempt, when the canaries get
                            the change, and when spec.checks is edited.
                          type: string
                        soaked:
                          description: soaked is true once the soak is over. The probe
                            then runs on each canary a second time, so probed starts
                            empty again.
                          type: boolean
                        trial:
                          description: trial identifies the canary attempt that baseline
                            and files belong to.
                          type: string
                        waitingSince:
                          description: |-
                            waitingSince is when the present look at the canaries began. The limits on waiting for a unit, an image or the kubelet
                            count from then. It is unset once the look has a verdict.
                          format: date-time
                          type: string
                      type: object
                    from:
                      description: from is the name of the pool's rendered MachineConfig
                        before the stage.
                      type: string
                    fromImage:
                      description: fromImage is the OS image that the nodes of a layered
                        pool ran before the stage.
                      type: string
                    hash:
                      description: |-
                        hash is the hash in the name of the rendered MachineConfig that the canaries run. The pool is promoted only to a
                        rendered config with the same hash.
                      type: string
                    image:
                      description: image is the OS image that the canaries of a layered
                        pool run. The pool is promoted only to the same image.
                      type: string
                    leftOut:
                      description: leftOut is the number of nodes that would have
                        to move, but are cordoned, NotReady or skipped.
                      format: int32
                      type: integer
                    maxUnavailable:
                      description: maxUnavailable is how many nodes of the pool may
                        be out of service at once.
                      format: int32
                      type: integer
                    nodes:
                      description: nodes is the number of nodes in the pool.
                      format: int32
                      type: integer
                    note:
                      description: note says why strategy differs from the one in
                        the spec, or why no canary ran.
                      type: string
                    oneWay:
                      description: oneWay is true if the change to this pool cannot
                        be undone.
                      type: boolean
                    oneWayByOthers:
                      description: oneWayByOthers is true while the stage takes along
                        a one-way change that others have made to a guarded pool.
                      type: boolean
                    pool:
                      description: pool is the name of the MachineConfigPool.
                      type: string
                    replaced:
                      description: |-
                        replaced counts the canaries that were deleted while they were healthy, such as spot instances. Too many of them fail
                        the stage.
                      format: int32
                      type: integer
                    rescuable:
                      description: |-
                        rescuable is true if oneWay is set only because the status was lost. Perch still returns failed nodes of this pool to
                        their earlier config.
                      type: boolean
                    reshapes:
                      description: reshapes lists the changed MachineConfigPools through
                        which nodes move into or out of this pool.
                      items:
                        type: string
                      type: array
                    since:
                      description: since is when the current step began.
                      format: date-time
                      type: string
                    step:
                      description: |-
                        step is what the stage is doing. In order: Pending (not started), Mirror (copying the pool's configs to a playground
                        pool), Render (waiting for the MCO to render the change), Baseline (inspecting the canaries before the change), Canary
                        (updating the canaries), Soak (watching the canaries), Approval (waiting for `perch promote`), Promote (updating the
                        other nodes) and Done.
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
                      description: strategy is the canary strategy in use.
                      enum:
                      - Playground
                      - InPlace
                      - None
                      type: string
                    trial:
                      description: trial identifies the current canary attempt, so
                        that the check results of an earlier attempt are not reused.
                      type: string
                    unready:
                      description: |-
                        unready lists the DaemonSets that already had an unready pod on a node of the pool before the stage. Perch ignores
                        them when it verifies a node that joins the pool.
                      items:
                        type: string
                      type: array
                    updated:
                      description: updated is the number of nodes in the pool that
                        run the change.
                      format: int32
                      type: integer
                    wave:
                      description: wave is the progress of a promotion in waves. It
                        is unset if the stage has none.
                      properties:
                        approved:
                          description: approved is true once someone has approved
                            the next wave.
                          type: boolean
                        nodes:
                          description: nodes is how many nodes have the change when
                            this wave ends.
                          format: int32
                          type: integer
                        number:
                          description: number counts the waves from 1. The nodes that
                            are left after the waves of the spec are the last wave.
                          format: int32
                          type: integer
                        of:
                          description: of is the number of the last wave.
                          format: int32
                          type: integer
                        since:
                          description: since is when the wave began.
                          format: date-time
                          type: string
                        soaked:
                          description: soaked is true once the soak is over. The probe
                            then looks at the updated nodes again.
                          type: boolean
                        soakingSince:
                          description: soakingSince is when the wave's last node became
                            healthy. It is unset while nodes are being updated.
                          format: date-time
                          type: string
                      required:
                      - nodes
                      - number
                      - of
                      - since
                      type: object
                  required:
                  - pool
                  - step
                  - strategy
                  type: object
                type: array
              subject:
                description: subject is the first line of the commit's message.
                type: string
              suspendedAt:
                description: suspendedAt is when Perch saw spec.suspend become true.
                  The time since then does not count towards a soak.
                format: date-time
                type: string
              synced:
                description: |-
                  synced identifies the objects that Perch last saw fully applied. While those objects are still the desired ones, Perch
                  treats any difference in the cluster as a manual edit.
                type: string
              tasks:
                description: tasks lists the pods that Perch runs, or has run, on
                  the nodes that it updates.
                items:
                  description: |-
                    Task is work that Perch does before or after a node's update: a short-lived pod on the node, or the Rollout's own checks. A
                    node has at most one task for each action.
                  properties:
                    action:
                      description: |-
                        action is what the task does. Before an update: Baseline (note what is already broken) and Arm (install self-rescue).
                        After it: Disarm (remove self-rescue), Repair (remove what the MCO's daemon left behind) and Verify (check files and
                        units). For a daemon that is stuck: Force (create the MCO's force file) and RestartDaemon (call a drain back). For
                        spec.checks: Gate (the BeforeNode queries), BeforeNode (the BeforeNode Jobs) and AfterNode.
                      enum:
                      - Baseline
                      - Arm
                      - Disarm
                      - Repair
                      - Verify
                      - Force
                      - RestartDaemon
                      - Gate
                      - BeforeNode
                      - AfterNode
                      type: string
                    baseline:
                      description: baseline is what the action Baseline found.
                      properties:
                        cannotPull:
                          description: cannotPull is true if the node already failed
                            to pull an image.
                          type: boolean
                        failedUnits:
                          description: failedUnits lists the systemd units that had
                            already failed, or kept crashing.
                          items:
                            type: string
                          type: array
                        kubeletUnreachable:
                          description: kubeletUnreachable is true if the API server
                            already failed to reach the node's kubelet.
                          type: boolean
                        name:
                          description: name is the name of the node.
                          type: string
                        orderingCycles:
                          description: orderingCycles lists the units that were already
                            part of an ordering cycle.
                          items:
                            type: string
                          type: array
                        runningServices:
                          description: runningServices lists the services that the
                            boot had started, and that were still running.
                          items:
                            type: string
                          type: array
                      required:
                      - name
                      type: object
                    desiredDrain:
                      description: desiredDrain is what the node's annotation of that
                        name said while its daemon was stuck. It is set for the action
                        Force.
                      type: string
                    drifted:
                      description: drifted is true if the action Baseline found that
                        the disk does not match the node's config.
                      type: boolean
                    from:
                      description: from lists the rendered MachineConfigs that the
                        node is leaving.
                      items:
                        type: string
                      type: array
                    fromImage:
                      description: fromImage is the layered OS image that the node
                        is leaving.
                      type: string
                    id:
                      description: id tells this task from an earlier one that did
                        the same.
                      type: string
                    message:
                      description: message says what the pod did or found, or why
                        it could not run.
                      type: string
                    node:
                      description: node is the name of the node.
                      type: string
                    nodeIP:
                      description: nodeIP is the node's address, for the Jobs before
                        and after it. Those also run once the node has been deleted.
                      type: string
                    pool:
                      description: pool is the MachineConfigPool of the node. It is
                        set for the tasks that begin before the update.
                      type: string
                    since:
                      description: since is when the task began. Once it has passed
                        or failed, it is when it ended.
                      format: date-time
                      type: string
                    to:
                      description: to is the rendered MachineConfig that the node
                        is going to.
                      type: string
                    toImage:
                      description: toImage is the layered OS image that the node is
                        going to.
                      type: string
                    verdict:
                      description: verdict is unset until a pod has answered. With
                        Inconclusive, Perch runs the pod again.
                      enum:
                      - Pass
                      - Fail
                      - Inconclusive
                      type: string
                  required:
                  - action
                  - id
                  - node
                  - since
                  - to
                  type: object
                type: array
              timings:
                description: |-
                  timings lists how long the latest node updates took. Perch uses them to avoid starting an update that would outlast
                  its maintenance window.
                items:
                  description: Timing is how long one node took to drain, update and
                    become healthy.
                  properties:
                    pool:
                      description: pool is the MachineConfigPool of the node.
                      type: string
                    seconds:
                      description: seconds is the duration of the update, in seconds.
                      format: int32
                      type: integer
                  required:
                  - pool
                  - seconds
                  type: object
                type: array
              until:
                description: until is when the current wait ends, such as a soak or
                  the wait for a window. It is unset if the end is not known.
                format: date-time
                type: string
              urgency:
                description: urgency is set while one digest is allowed to update
                  nodes outside the maintenance windows.
                properties:
                  digest:
                    description: digest identifies the change that may ignore the
                      windows.
                    type: string
                  force:
                    description: force is true if the change may also ignore freezes.
                    type: boolean
                  pools:
                    description: pools limits the override to these pools. If the
                      list is empty, the override applies to all.
                    items:
                      type: string
                    type: array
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
