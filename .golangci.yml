version: "2"

run:
  tests: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - gocritic
    - gocyclo
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
    - usestdlibvars
  settings:
    errcheck:
      # A command has nowhere to report that it could not print.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocyclo:
      min-complexity: 15
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd -> internal -> apply -> cluster, node, source, policy, render -> api.
    # In each rule, the allowed packages are the exceptions to the denied ones.
    depguard:
      rules:
        api:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test"]
          allow: [nodeperch.dev/perch/api]
          deny:
            - {pkg: nodeperch.dev/perch, desc: api is the bottom layer}
        leaves:
          list-mode: lax
          files: ["${base-path}/{printable,symlink}/**", "!$test"]
          deny:
            - {pkg: nodeperch.dev/perch, desc: "any layer may import these packages, so they import no other"}
        trigger:
          list-mode: lax
          files: ["${base-path}/trigger/**", "!$test"]
          allow: [nodeperch.dev/perch/api]
          deny:
            - {pkg: nodeperch.dev/perch, desc: "source and apply both import trigger, so it builds on api alone"}
        policy:
          list-mode: lax
          files: ["${base-path}/policy/**", "!$test"]
          allow: [nodeperch.dev/perch/api, nodeperch.dev/perch/policy, nodeperch.dev/perch/printable]
          deny:
            - {pkg: nodeperch.dev/perch, desc: policy builds on api alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: policy is pure functions of values and a time}
        render:
          list-mode: lax
          files: ["${base-path}/render/**", "!$test"]
          deny:
            - {pkg: nodeperch.dev/perch/source, desc: "source, policy and render do not import each other"}
            - {pkg: nodeperch.dev/perch/policy, desc: "source, policy and render do not import each other"}
            - {pkg: nodeperch.dev/perch/apply, desc: apply is above render}
        source:
          list-mode: lax
          files: ["${base-path}/source/**", "!$test"]
          deny:
            - {pkg: nodeperch.dev/perch/render, desc: "source, policy and render do not import each other"}
            - {pkg: nodeperch.dev/perch/policy, desc: "source, policy and render do not import each other"}
            - {pkg: nodeperch.dev/perch/apply, desc: apply is above source}
        core:
          list-mode: lax
          files: ["${base-path}/{source,render,apply,cluster,node}/**", "!$test", "!**/gittest/**"]
          deny:
            - {pkg: nodeperch.dev/perch/internal, desc: internal is above these packages}
        decide:
          list-mode: lax
          files: ["${base-path}/apply/decide/**"]
          deny:
            - {pkg: nodeperch.dev/perch/source, desc: a decision reads only its World}
            - {pkg: nodeperch.dev/perch/internal, desc: a decision and its tests need no API server}
            - {pkg: k8s.io/client-go, desc: a decision reads only its World}
        shipped:
          list-mode: lax
          files:
            - ${base-path}/{source,render,apply,cluster,node,config,cmd/perch}/**
            - ${base-path}/internal/{cli,controller,install,metrics,preflight,view}/**
            - "!$test"
          deny:
            - {pkg: nodeperch.dev/perch/internal/sandbox, desc: nothing that ships knows of the sandbox}
        # Use sigs.k8s.io/yaml for Kubernetes types, and go.yaml.in/yaml/v3 for positions and styles.
        yaml:
          list-mode: lax
          files: [$all]
          deny:
            - {pkg: gopkg.in/yaml, desc: use sigs.k8s.io/yaml or go.yaml.in/yaml/v3}
            - {pkg: sigs.k8s.io/kustomize/kyaml/yaml, desc: use go.yaml.in/yaml/v3}
            - {pkg: sigs.k8s.io/yaml/goyaml, desc: use go.yaml.in/yaml/v3}
        yaml-v2:
          list-mode: lax
          files: [$all, "!${base-path}/internal/cli/objects.go"]
          deny:
            - {pkg: go.yaml.in/yaml/v2, desc: only the output of perch render needs its layout}
        yaml-streams:
          list-mode: lax
          files: [$all, "!**/cluster/file.go", "!**/schemagen/main.go"]
          deny:
            - {pkg: k8s.io/apimachinery/pkg/util/yaml, desc: use sigs.k8s.io/yaml unless the input is a stream of Kubernetes objects}
        simulated-mco:
          list-mode: lax
          files: ["${base-path}/internal/sandbox/simulator/**"]
          deny:
            - {pkg: nodeperch.dev/perch/apply, desc: the simulator must not share the logic that it tests}
            - {pkg: nodeperch.dev/perch/policy, desc: the simulator must not share the logic that it tests}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [nodeperch.dev/perch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
