.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS = -s -w -X sluice.dev/sluice/internal/version.release=$(VERSION)
# Sigstore links gRPC, whose debugging page runs a template. Without this tag the linker
# must therefore keep every exported method, which makes the server 20 MiB larger.
TAGS = grpcnotrace
# The compiler optimizes for this CPU profile of the server. All programs are built with
# it, so that they share compiled packages. Tests and linters do without.
PROFILE = cmd/webhook/cpu.pgo
BUILD_FLAGS = -tags $(TAGS) -pgo=$(PROFILE)

# Builds are the same in any directory, and so share Go's cache.
export GOFLAGS += -trimpath

# Tools are kept outside the checkout, and fetched on first use.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sluice
CONTROLLER_GEN_VERSION := v0.21.0
CONTROLLER_GEN := $(CACHE)/tools/controller-gen
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_PREFIX := $(CACHE)/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_PREFIX)/bin/golangci-lint

INSTALL_DIR = $(or $(GOBIN),$(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)
# Under these names, kubectl runs sluice as a plugin and completes its arguments.
PLUGIN_LINKS := kubectl-sluice kubectl_complete-sluice
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# A KUBECONFIG that is merely in the environment never reaches the tour.
ifeq ($(origin KUBECONFIG),command line)
TOUR_FLAGS += --cluster="$(KUBECONFIG)"
endif
TOUR_FLAGS += $(if $(WEBHOOK_URL),--webhook-url="$(WEBHOOK_URL)")
TOUR_FLAGS += $(if $(filter-out 0,$(TOUR_ONLY)),--tour-only)

.PHONY: help build install dist push run test test-unit bench profile lint generate chart-files certs deploy controller-gen

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	@set -e; for dir in $(wildcard cmd/*); do \
		name=$${dir#cmd/}; [ $$name = sluice ] || name=sluice-$$name; \
		echo "building bin/$$name"; go build $(BUILD_FLAGS) -ldflags '$(LDFLAGS)' -o bin/$$name ./$$dir; \
	done

install: build ## Install the programs and the kubectl plugin into GOBIN
	mkdir -p "$(INSTALL_DIR)"
	install -m 755 bin/sluice bin/sluice-webhook "$(INSTALL_DIR)"
	for link in $(PLUGIN_LINKS); do ln -sf sluice "$(INSTALL_DIR)/$$link" || exit; done

# The owner is reset so that an archive unpacked by root belongs to root. GNU and
# BSD tar spell that differently, and COPYFILE_DISABLE keeps macOS's ._ files out.
TAR_OWNER = $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0) --numeric-owner
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# static builds ./cmd/$(2) for the platform $(1), as bin/$(1)/$(3). The flags are those of deploy/Dockerfile.
define static
CGO_ENABLED=0 GOOS=$(patsubst %/,%,$(dir $(1))) GOARCH=$(notdir $(1)) go build -trimpath -buildvcs=false $(BUILD_FLAGS) -ldflags '$(LDFLAGS)' -o bin/$(1)/$(3) ./cmd/$(2)

endef

IMAGE_PLATFORMS = $(filter linux/%,$(PLATFORMS))
# Without cgo, this shares its compiled packages with the static programs.
RELEASE = CGO_ENABLED=0 go run $(BUILD_FLAGS) ./tools/release --version='$(or $(VERSION),dev)' $(if $(REGISTRY),--registry='$(REGISTRY)') \
	$(foreach platform,$(IMAGE_PLATFORMS),--server=$(notdir $(platform))=bin/$(platform)/sluice-webhook)
CHECKSUMS = cd dist && rm -f checksums.txt && $(SHA256SUM) * >checksums.txt

dist: ## Build the archives, the image, the chart and install.yaml into dist/ (PLATFORMS="os/arch ..." chooses)
	$(foreach platform,$(PLATFORMS),$(call static,$(platform),webhook,sluice-webhook)$(call static,$(platform),sluice,sluice))
	rm -rf dist
	@set -e; umask 022; for platform in $(PLATFORMS); do \
		name=sluice_$(or $(VERSION),dev)_$${platform%/*}_$${platform#*/}; \
		echo "packing dist/$$name.tar.gz"; \
		mkdir -p dist/$$name; \
		install -m 755 bin/$$platform/sluice bin/$$platform/sluice-webhook dist/$$name; \
		for link in $(PLUGIN_LINKS); do ln -s sluice dist/$$name/$$link; done; \
		cp LICENSE README.md dist/$$name; \
		COPYFILE_DISABLE=1 tar $(TAR_OWNER) -czf dist/$$name.tar.gz -C dist $$name; \
		rm -r dist/$$name; \
	done
	$(RELEASE)
	$(CHECKSUMS)

push: ## Push the image and the chart to REGISTRY, and write the chart and install.yaml that name that image into dist/
	$(if $(REGISTRY),,$(error name the registry, as in: make push REGISTRY=registry.example.com/platform))
	$(foreach platform,$(IMAGE_PLATFORMS),$(call static,$(platform),webhook,sluice-webhook))
	rm -f dist/install.yaml dist/sluice-*.tgz dist/sluice_*_image.tar
	$(RELEASE) --push
	@$(CHECKSUMS)

run: build ## Tour Sluice on a local control plane (TOUR_ONLY=1 exits after it; KUBECONFIG=file uses that cluster)
	@go build $(BUILD_FLAGS) -o bin/tour ./test/tour
	@exec bin/tour $(TOUR_FLAGS)

# The end-to-end tests take longest and mostly wait, so they start first, and more
# of them run at once than there are cores.
test: ## Run the unit and end-to-end tests, with the race detector
	@go run ./test/controlplane
	go test -race -tags $(TAGS) -timeout 30m -parallel 4 ./test/e2e ./...

test-unit: ## Run the tests that need no control plane
	go test $$(go list ./... | grep -v /test/e2e)

bench: build ## Measure the engine, and the webhook beside one that does nothing (Linux; a few minutes)
	go test -run '^$$' -bench . -benchtime 300ms ./test/bench/engine
	@go build $(BUILD_FLAGS) -o bin/bench ./test/bench
	@exec bin/bench

profile: build ## Record the CPU profile that builds are optimized for, after a change to the path of a review (Linux)
	@go build $(BUILD_FLAGS) -o bin/bench ./test/bench
	@exec bin/bench -profile $(PROFILE)

# Cached findings name files by their full paths, so checkouts cannot share them.
lint: export GOLANGCI_LINT_CACHE = $(CACHE)/lint$(CURDIR)
lint: $(GOLANGCI_LINT) ## Run go vet and the linters
	go vet ./...
	$(GOLANGCI_LINT) run ./...

# Descriptions are cut so that each CRD fits the 256 KiB annotation that
# client-side kubectl apply writes.
generate: controller-gen ## Regenerate the deep copies, the CRDs, the chart's copies and docs/flags.md
	$(CONTROLLER_GEN) object crd:maxDescLen=160 paths=./pkg/apis/... output:crd:dir=deploy/crds
	mv deploy/crds/openreports.io_*.yaml deploy/openreports
	@cd deploy/crds && { \
		echo '# Generated by make generate. Do not edit.'; \
		echo 'apiVersion: kustomize.config.k8s.io/v1beta1'; \
		echo 'kind: Kustomization'; \
		echo 'resources:'; \
		LC_ALL=C ls *_*.yaml | sed 's/^/  - /'; \
	} >kustomization.yaml
	@$(MAKE) --no-print-directory chart-files
	go test ./cmd/webhook -run TestFlagReferenceIsCurrent -update

# A chart reads no file outside its directory, and Flux drops symbolic links.
chart-files:
	rm -rf deploy/chart/shared deploy/chart/charts/crds/files
	mkdir deploy/chart/shared deploy/chart/charts/crds/files
	cp $(addprefix deploy/,rbac.yaml user-roles.yaml flow-control.yaml monitoring/alerts.yaml monitoring/dashboard.json) deploy/chart/shared
	cp deploy/crds/*_*.yaml deploy/openreports/*_*.yaml deploy/chart/charts/crds/files

certs: ## Make a development CA and serving pair in certs/ (HOSTS="name ..." adds names)
	certs/generate.sh $(HOSTS)

deploy: ## Apply deploy/ to kubectl's current cluster
	kubectl apply -k deploy

controller-gen:
	@$(CONTROLLER_GEN) --version 2>/dev/null | grep -qF $(CONTROLLER_GEN_VERSION) || \
		GOBIN=$(dir $(CONTROLLER_GEN)) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(GOLANGCI_LINT):
	if command -v micromamba >/dev/null; then \
		micromamba create -y -p $(GOLANGCI_LINT_PREFIX) --override-channels -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION); \
	else \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); \
	fi
