---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gitrepositories.nodeperch.dev
spec:
  group: nodeperch.dev
  names:
    categories:
    - perch
    kind: GitRepository
    listKind: GitRepositoryList
    plural: gitrepositories
    singular: gitrepository
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GitRepository is a Git repository that holds node configuration.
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
            description: GitRepositorySpec says which repository and commit to fetch.
              The fields have the same names as in Flux's GitRepository.
            properties:
              insecure:
                description: |-
                  insecure allows plain HTTP to hosts other than loopback. Anyone who can alter that traffic can become root on the
                  nodes.
                type: boolean
              interval:
                default: 1m
                description: interval is how often Perch checks the repository for
                  a new commit.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 100ms
                  rule: duration(self) >= duration('100ms')
                - message: must be a duration in h, m, s or ms, such as 45m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              proxySecretRef:
                description: |-
                  proxySecretRef names a Secret with the keys address, username and password of a proxy, which Perch uses instead of the
                  cluster's proxy.
                properties:
                  name:
                    description: Name of the referent.
                    type: string
                required:
                - name
                type: object
              ref:
                description: ref selects the commit to fetch. By default, Perch follows
                  the repository's default branch.
                properties:
                  branch:
                    description: branch is the name of a branch whose newest commit
                      Perch follows.
                    maxLength: 255
                    type: string
                  commit:
                    description: commit is the full hash of one commit to stay on.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a full commit hash of 40 digits
                      rule: self.matches('^[0-9a-fA-F]{40}$')
                  name:
                    description: name is the full name of a Git reference, such as
                      refs/pull/7/head.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must start with refs/
                      rule: self.startsWith('refs/')
                  semver:
                    description: semver selects the tag with the highest version in
                      a range, such as ">=1.2.0 <2.0.0".
                    maxLength: 255
                    type: string
                  tag:
                    description: tag is the name of a tag. If the tag is moved, Perch
                      follows it.
                    maxLength: 255
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set only one of branch, tag, semver, name and commit; a
                    commit may also name its branch
                  rule: '[has(self.branch) || has(self.commit), has(self.tag), has(self.semver),
                    has(self.name)].filter(set, set).size() <= 1'
              secretRef:
                description: |-
                  secretRef names the Secret with the credentials. For HTTPS its keys are username and password,
                  or bearerToken, and ca.crt, tls.crt and tls.key. For SSH they are identity, password and known_hosts.
                  For a GitHub App they are githubAppID, githubAppInstallationID and githubAppPrivateKey.
                properties:
                  name:
                    description: Name of the referent.
                    type: string
                required:
                - name
                type: object
              sparseCheckout:
                description: |-
                  sparseCheckout lists the folders to fetch, from the top of the repository. A single file may be listed too. By default,
                  Perch fetches all. A build that needs a file outside the list is rejected.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: must be a path from the top of the repository, without
                      ..
                    rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              suspend:
                description: suspend stops fetching. Rollouts keep using the last
                  commit that was fetched.
                type: boolean
              timeout:
                default: 60s
                description: timeout is the longest that one fetch or push may take.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 100ms
                  rule: duration(self) >= duration('100ms')
                - message: must be a duration in h, m, s or ms, such as 45m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              url:
                description: 'url is the address of the repository: https://host/path,
                  ssh://user@host/path or user@host:path.'
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be https://host/path, ssh://user@host/path or user@host:path
                  rule: self.matches('^((https?|ssh)://[^/[:space:]]+/|[A-Za-z0-9._-]+@[A-Za-z0-9._-]+:)[^?#[:cntrl:]]*[^?#[:space:]]$')
                - message: must hold no credentials, because everyone who can list
                    this object sees it; remove the part before @, and put it into
                    the Secret that secretRef names
                  rule: '!self.matches(''^(https?://[^/]*|ssh://[^/]*:[^/]*)@'')'
              verify:
                description: verify makes Perch accept only commits or tags that a
                  trusted key has signed.
                properties:
                  mode:
                    default: HEAD
                    description: 'mode says what must be signed: the commit (HEAD),
                      the tag (Tag), or both (TagAndHEAD).'
                    enum:
                    - head
                    - HEAD
                    - Tag
                    - TagAndHEAD
                    type: string
                  secretRef:
                    description: |-
                      secretRef names a Secret with the trusted keys. Each value holds armored PGP public keys, or SSH public keys with one
                      key on each line.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              webhook:
                description: webhook lets the Git host trigger a fetch by calling
                  the controller's webhook server.
                properties:
                  secretRef:
                    description: secretRef names a Secret whose key token holds the
                      webhook secret that is configured on the Git host.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
            required:
            - url
            type: object
            x-kubernetes-validations:
            - message: to verify a tag, ref must pick one
              rule: '!has(self.verify) || self.verify.mode in [''HEAD'', ''head'']
                || (has(self.ref) && (has(self.ref.tag) || has(self.ref.semver) ||
                (has(self.ref.name) && self.ref.name.startsWith(''refs/tags/''))))'
          status:
            default:
              observedGeneration: -1
            description: GitRepositoryStatus says which commit was fetched.
            properties:
              conditions:
                description: conditions holds the Ready, Reconciling and Stalled conditions,
                  which follow the kstatus conventions.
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
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile request value, so a change of the annotation value
                  can be detected.
                type: string
              observedGeneration:
                description: observedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
              revision:
                description: revision is the hash of the last commit that was fetched
                  and accepted.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
