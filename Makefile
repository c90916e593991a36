GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X github.com/gitopsctl/gitopsctl/cmd/internal/cli.version=$(VERSION)

# gitopsctl never loads a Kustomize plug-in. Without the code for one, it and each of its test programs link faster.
export GOFLAGS := -tags=kustomize_disable_go_plugin_support $(shell $(GO) env GOFLAGS)

PACKAGES  ?= ./...
PLATFORMS ?= $(shell $(GO) env GOOS)/$(shell $(GO) env GOARCH)

# Most test packages run a control plane of their own, so two at a time is plenty.
TEST := $(GO) test -count=1 -p 2 -timeout 30m
RACE_TEST := GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl-race' $(TEST) -race

GOLANGCI_VERSION := v2.15.0
GOLANGCI ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gitopsctl-sandbox/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

.PHONY: build build-race programs test test-race test-race-core check-tidy lint sandbox bench chaos simulate fuzz dist clean
.NOTPARALLEL:

build:
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/gitopsctl ./cmd/gitopsctl

# The control plane is installed before the tests, so that a first build does not count against their timeout.
programs:
	$(GO) build -o bin/sandbox ./cmd/sandbox
	bin/sandbox -install

test: build programs
	GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl' $(TEST) $(ARGS) $(PACKAGES)

test-race: programs build-race
	$(RACE_TEST) $(ARGS) $(PACKAGES)

# CI has time to run the race detector only on the packages and the tests in which most goroutines meet.
RACE_PACKAGES := $(addprefix ./engine/internal/,executor parallel track) ./cmd/internal/ui/live \
  $(addprefix ./cmd/internal/controller/,clusters drift joint reconciler revisions runner status)
RACE_E2E := Standby|EverySlot|HeldReboot|MidSync|ShareAFetch|Drift|Overtaken|NewerCommit|FluxTree|ChartRanges|Dependencies|DeletingAGitSync|DuringAWait
test-race-core: programs build-race
	$(RACE_TEST) $(RACE_PACKAGES)
	$(RACE_TEST) -run '$(RACE_E2E)' ./e2e/controller

build-race:
	$(GO) build -race -ldflags '$(LDFLAGS)' -o bin/gitopsctl-race ./cmd/gitopsctl

check-tidy:
	$(GO) mod tidy -diff

lint: $(GOLANGCI) check-generated
	$(GO) vet $(PACKAGES)
	$(GOLANGCI) run $(PACKAGES)

$(GOLANGCI):
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

# controller-gen writes the resources' deep copies and CRDs. It is not a dependency of the module.
API_DIR := cmd/internal/controller/api
CRD_DIR := cmd/internal/controller/install/chart/templates
CONTROLLER_GEN := $(GO) run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=./$(API_DIR)

.PHONY: generate check-generated
generate:
	$(CONTROLLER_GEN) output:object:dir=$(API_DIR) output:crd:dir=$(CRD_DIR)
	$(GO) run ./cmd/reference

check-generated:
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(CONTROLLER_GEN) output:object:dir="$$fresh/$(API_DIR)" output:crd:dir="$$fresh/$(CRD_DIR)"; \
	for file in $$(cd "$$fresh" && find . -type f); do \
	  diff -u "$$file" "$$fresh/$$file" || { echo "$$file is stale; run make generate" >&2; exit 1; }; \
	done

sandbox:
	$(GO) build -o bin/sandbox ./cmd/sandbox
	exec bin/sandbox $(ARGS)

bench: build programs
	$(GO) build -o bin/bench ./cmd/bench
	bin/bench $(ARGS)

chaos: build programs
	GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl' $(GO) test -count=1 -timeout 3h -v ./e2e/chaos -runs 208 -releases 300 -every-kill $(ARGS)
	GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl' $(GO) test -count=1 -timeout 1h -v ./e2e/fleet -run AGoodImage -runs 30

simulate:
	$(GO) test -count=1 -timeout 1h -v ./cmd/internal/controller/reconciler -run Simulation -seeds 125 $(ARGS)

# Each fuzz target runs in turn. An input that fails is saved under testdata/fuzz, where make test runs it from then on.
FUZZ_TIME ?= 30s
fuzz:
	set -e; git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
	  $(GO) test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME); \
	done

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
	  CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) build -trimpath -ldflags '-s -w $(LDFLAGS)' \
	    -o dist/gitopsctl-$${platform%/*}-$${platform#*/} ./cmd/gitopsctl; \
	done
	cp LICENSE dist/
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) gitopsctl-* > SHA256SUMS

# The image has a binary for each Linux platform of IMAGE_PLATFORMS. It is written as an OCI layout, in dist/image.
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
.PHONY: image test-pods
image: PLATFORMS = $(IMAGE_PLATFORMS)
image: dist
	$(GO) run ./cmd/image -version '$(VERSION)'

# These tests run containers on a real kubelet, inside namespaces of their own. They skip, and say why, where they cannot.
test-pods: build programs
	GITOPSCTL_TEST_PODS=1 GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl' $(TEST) -v $(ARGS) ./e2e/pods

# These tests compare forecasts with what the real Karpenter does. They mostly wait, so several run at once.
.PHONY: test-karpenter
test-karpenter: build programs
	GITOPSCTL_TEST_KARPENTER=1 GITOPSCTL_BINARY='$(CURDIR)/bin/gitopsctl' $(TEST) -v -parallel 4 $(ARGS) ./e2e/karpenter

clean:
	rm -rf bin dist

.PHONY: demo demo-ui
demo: PLAY = story
demo-ui: PLAY = ui
demo demo-ui: build programs
	$(GO) build -o bin/demo ./cmd/demo
	@exec bin/demo $(PLAY) bin/gitopsctl examples/demo

.PHONY: accuracy
accuracy: build programs
	$(GO) build -o bin/accuracy ./cmd/accuracy
	bin/accuracy $(ARGS)
