# Every target needs only Go, make and git: the tools are built from the modules in tools/.
# Tools, tests and bin/perch are compiled with the same flags, so that they share Go's build cache.

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

CONTROLLER_GEN ?= bin/controller-gen
GOLANGCI_LINT ?= bin/golangci-lint

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
IMAGE_PLATFORMS ?= linux-amd64

ifeq ($(KUBEBUILDER_ASSETS),)
KUBEBUILDER_ASSETS := $(CURDIR)/bin/controlplane
CONTROLPLANE := bin/controlplane/kube-apiserver bin/controlplane/etcd
endif
export KUBEBUILDER_ASSETS

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-15s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/perch
	go build -o bin/perch ./cmd/perch

.PHONY: controlplane
controlplane: $(CONTROLPLANE) ## Build etcd and kube-apiserver, unless KUBEBUILDER_ASSETS names a folder that has them

.PHONY: test
test: controlplane ## Run every test
	go test -timeout 30m ./...
	go test -C tools/release ./...

.PHONY: chaos
chaos: ## Check the promises through 10,000 random stories, in memory
	go test -count=1 -timeout 60m ./test/chaos -run Seeds -seeds 10000 -guard-seeds 3000

# Gitea goes into a temporary folder that anyone may read, because it does not run as root.
.PHONY: test-forge
test-forge: controlplane ## Test against a real Gitea, which micromamba installs
	@command -v micromamba >/dev/null || { echo 'This needs micromamba, to install Gitea from conda-forge. Install it (https://mamba.readthedocs.io), or with a Gitea of your own run: GITEA=/path/to/gitea go test -run Forge ./source' >&2; exit 1; }
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && chmod 755 "$$dir" && \
	micromamba create --quiet --yes --no-deps --prefix "$$dir/gitea" --override-channels --channel conda-forge 'gitea>=1.25' && \
	GITEA="$$dir/gitea/bin/gitea" go test -count=1 -run Forge ./source

# These are the API servers of OpenShift 4.16 to 4.21. `make test` has a newer one than any release.
API_SERVERS ?= 1.29 1.30 1.31 1.32 1.33 1.34

.PHONY: test-releases
test-releases: controlplane $(API_SERVERS:%=bin/apiservers/%/bin/kube-apiserver) ## Install on each older API server, and roll out on the oldest; micromamba installs them
	PERCH_API_SERVERS='$(CURDIR)/bin/apiservers' go test -count=1 -timeout 20m -run TestReleases ./test/acceptance

bin/apiservers/%/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo 'This needs micromamba, to install API servers from conda-forge. See https://mamba.readthedocs.io' >&2; exit 1; }
	micromamba create --quiet --yes --no-deps --prefix '$(CURDIR)/bin/apiservers/$*' --override-channels --channel conda-forge 'kubernetes-server=$*'

# NODES is how many nodes may be up at a time. RUN picks tests, as `go test -run` does.
NODES ?= 3

.PHONY: test-nodes
test-nodes: ## Test on nodes that boot systemd and a kubelet; needs root on Linux, and micromamba
	@test/nodes/check-host
	$(MAKE) --jobs=2 controlplane image bin/nodes/debian.tar bin/nodes/kubernetes bin/nodes/standin
	PERCH_NODES='$(NODES)' go test -count=1 -timeout 30m -parallel '$(NODES)' -v -run '$(RUN)' ./test/nodes

bin/nodes/debian.tar: test/nodes/make-debian
	test/nodes/make-debian $@

bin/nodes/kubernetes:
	micromamba create --quiet --yes --no-deps --prefix '$(CURDIR)/$@' --override-channels --channel conda-forge 'kubernetes-node=1.34'

bin/nodes/standin: FORCE
	CGO_ENABLED=0 go build -trimpath -o $@ ./test/nodes/standin

.PHONY: test-cluster
test-cluster: ## Prove Perch on the current cluster, which REBOOTS its workers; needs REBOOT_NODES_OF and GIT_URL
	PERCH_REBOOT_NODES_OF='$(REBOOT_NODES_OF)' PERCH_GIT_URL='$(GIT_URL)' PERCH_PUSH_URL='$(PUSH_URL)' PERCH_GIT_SECRET='$(GIT_SECRET)' PERCH_ROLE='$(ROLE)' \
		go test -count=1 -timeout 0 -v -run TestCluster ./test/acceptance

.PHONY: demo
demo: controlplane bin/sandbox ## Roll a good and a bad commit out to a simulated cluster, and check the result
	@bin/sandbox demo

.PHONY: sandbox
sandbox: controlplane bin/sandbox build ## Keep a simulated cluster and a Git repository up until Ctrl-C; flags go into ARGS
	@bin/sandbox up $(ARGS)

# The benchmark measures the binary that ships.
shipped = bin/$(shell go env GOOS)-$(shell go env GOARCH)/perch

# Only the part evictions needs kube-scheduler, which comes with the API server of its version.
kubernetes = bin/apiservers/1.34/bin

.PHONY: bench
bench: controlplane bin/kustomize $(shipped) $(if $(findstring evictions,$(or $(ONLY),evictions)),$(kubernetes)/kube-apiserver) ## Measure speed and memory against the targets, on Linux; ONLY=commit,memory picks parts
	@go run ./test/bench -perch $(shipped) -kustomize bin/kustomize -kubernetes $(kubernetes) $(if $(ONLY),-only $(ONLY))

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Regenerate the CRDs, the deep copies, docs/reference and docs/schema
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd
	go run ./internal/reference docs/reference
	$(CONTROLLER_GEN) crd paths=./render/profile output:stdout | go run ./render/profile/schemagen docs/schema

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Lint the code and the tests
	$(GOLANGCI_LINT) run ./...
	cd tools/release && '$(abspath $(GOLANGCI_LINT))' run ./...

.PHONY: dist
dist: bin/release $(PLATFORMS:%=bin/%/perch) ## Pack the CLI for each of PLATFORMS into dist/archives, with checksums
	rm -rf dist/archives && mkdir -p dist/archives
	bin/release archives dist/archives $(PLATFORMS:%=bin/%/perch)

.PHONY: image
image: bin/release $(IMAGE_PLATFORMS:%=bin/%/perch) ## Build the OCI image for IMAGE_PLATFORMS into dist/image, without Docker
	rm -rf dist/image
	bin/release image dist/image $(IMAGE_PLATFORMS:%=bin/%/perch)

.PHONY: deploy
deploy: $(if $(IMG),build image) ## Push the image to IMG, and install it on the current cluster
	$(if $(IMG),,$(error Name the image, as in: make deploy IMG=registry.example.com/ops/perch:v1))
	image=$$(bin/release push dist/image '$(IMG)') && bin/perch install --image "$$image"

.PHONY: clean
clean: ## Remove what was built
	rm -rf bin dist

# What ships is static, and the same wherever it is built. Go knows best whether it is current.
bin/%/perch: FORCE
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -buildvcs=auto -ldflags '-s -w' -o $@ ./cmd/perch

bin/sandbox: FORCE
	go build -o $@ ./cmd/sandbox

.PHONY: FORCE
FORCE:

# $(call tool,MODULE,PACKAGE,LDFLAGS) builds the target from a module in tools/.
# Go leaves a binary that is current untouched, which make would take for stale.
tool = go build -C tools/$(1) -ldflags '-s -w $(3)' -o '$(CURDIR)/$@' $(2) && touch $@

# Without these, the API server calls itself v0.0.0.
kube_version = $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' tools/controlplane/go.mod)
kube_ldflags = $(addprefix -X k8s.io/component-base/version.,\
	gitVersion=$(kube_version) gitMajor=1 gitMinor=$(word 2,$(subst ., ,$(kube_version))))

bin/controlplane/kube-apiserver: tools/controlplane/go.mod
	$(call tool,controlplane,k8s.io/kubernetes/cmd/kube-apiserver,$(kube_ldflags))

bin/controlplane/etcd: tools/controlplane/go.mod
	$(call tool,controlplane,go.etcd.io/etcd/server/v3)

bin/controller-gen: tools/generate/go.mod
	$(call tool,generate,sigs.k8s.io/controller-tools/cmd/controller-gen)

bin/golangci-lint: tools/lint/go.mod
	$(call tool,lint,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

bin/kustomize: tools/kustomize/go.mod
	$(call tool,kustomize,sigs.k8s.io/kustomize/kustomize/v5)

bin/release: $(wildcard tools/release/*)
	$(call tool,release,.)
