# Plain `make` builds, tests and lints. `make help` lists the rest.

BUF           := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PLUGINS       := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12 \
                 google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2 \
                 connectrpc.com/connect/cmd/protoc-gen-connect-go@v1.21.1

# The control plane of `make e2e` and `make controllers`, from conda-forge.
CONTROL_PLANE := kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kubernetes-helm=4.2.0
PLANE_PREFIX  := $(CURDIR)/.tools/control-plane

# Tools are built from these pins into .tools, and stay out of go.mod.
install = CGO_ENABLED=0 GOBIN=$(CURDIR)/.tools go install

# npm writes this file last.
WEB_PACKAGES := clients/web/node_modules/.package-lock.json

.PHONY: all help build dist check-dist image run test web web-test race fuzz limits parity parity-versions controllers e2e policies control-plane replay bench bench-large released lint generate check-generated tools clean
all: build test lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs into bin/
	go build -o bin/ ./cmd/...

VERSION   ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE     ?= berth:dev

dist: ## Build an archive for each of PLATFORMS into dist/, with checksums
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; folder=dist/berth_$(VERSION)_$${os}_$$arch; \
		echo "$$folder.tar.gz"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -buildvcs=auto -ldflags='-s -w' -o "$$folder/" ./cmd/...; \
		cp LICENSE README.md "$$folder"; \
		(cd "$$folder" && ln -s berth kubectl-berth && tar -czf "../$${folder#dist/}.tar.gz" *); \
		rm -r "$$folder"; \
	done
	cd dist && shasum -a 256 *.tar.gz > checksums.txt

dist/checksums.txt:
	$(MAKE) dist PLATFORMS=$$(go env GOHOSTOS)/$$(go env GOHOSTARCH)

check-dist: dist/checksums.txt ## Serve and schedule outside the checkout, from dist/ and from `go install`
	test/dist/check.sh

image: ## Build the container image IMAGE, which needs Docker
	docker build --tag '$(IMAGE)' .

run: build ## Serve the example cluster, from a fresh store
	@rm -rf .run
	@examples/serve.sh bin/berth --data-dir .run --standing-cpu 100m

test: ## Run the tests
	go test ./...

race: ## Run the tests under the race detector, which needs a C compiler
	GORACE=atexit_sleep_ms=0 go test -race -timeout 30m ./... # or each command that a test runs would linger a second

# The tests in which goroutines share a snapshot, the writer, a lane or the mirror.
SHARING := Concurrent|Beside|Writers|Racing|Watch|Mirror|OneCaller|HeldSnapshot|Resilience|TheGate$$

.PHONY: race-shared
race-shared: ## Run under the race detector only the tests of shared state
	go test -race ./server/internal/inventory ./server/internal/traffic ./server/internal/mirror ./clients/extender ./engine/internal/cow
	go test -race -run '$(SHARING)' ./engine ./server

FUZZTIME ?= 5m
fuzz = go test $(1) -run '^$$' -fuzz $(2) -fuzztime $(FUZZTIME) -fuzzminimizetime 10x

fuzz: ## Fuzz the manifest reader, the change flags and the extender, each for FUZZTIME
	$(call fuzz,./engine,FuzzManifest)
	$(call fuzz,./cmd/berth,FuzzChangeFlags)
	$(call fuzz,./clients/extender,FuzzHandler)

limits: ## Try each limit in 2 GiB of memory and 2 minutes; needs Linux's prlimit
	go test -exec 'prlimit --data=2147483648 --cpu=120' -count=1 -timeout 2m -run '^TestLimit' ./server/...

bench: build ## Measure speed beside kube-scheduler; TRACES=folder adds openb, BENCH=flags picks rows
	go -C test build -o ../bin/ ./cmd/bench ./cmd/peerbench
	PATH="$(PLANE_PREFIX)/bin:$$PATH" bin/bench -traces '$(TRACES)' $(BENCH)

bench-large: ## Measure 50,000 nodes and a million pods
	$(MAKE) bench BENCH='-rows large $(BENCH)'

DECISIONS ?= 10000

parity: ## Compare with kube-scheduler on DECISIONS generated decisions
	go -C test test -timeout 0 ./parity -decisions $(DECISIONS)

OLDER ?= 1.34 1.35 1.36

parity-versions: ## Likewise with each OLDER kube-scheduler, which is slow to build; PARITY=-record renews their recordings
	@set -ex; for v in $(OLDER); do \
		go -C test build -modfile cmd/judge/$$v.mod -tags kube$$v -o ../bin/judge-$$v ./cmd/judge; \
		go -C test test -count=1 -timeout 0 ./parity -run 'Cases$$|Recorded$$' -decisions $(DECISIONS) -version $$v -judge '$(CURDIR)'/bin/judge-$$v $(PARITY); \
	done

CASES ?= 200

.PHONY: karpenter karpenter-judge consolidation
karpenter-judge:
	go -C test/karpenter build -o ../../bin/karpenter .

karpenter: karpenter-judge ## Compare new nodes with Karpenter's on CASES generated cases; KARPENTER='-bench . -benchtime 5x' races it
	go -C test test -count=1 -timeout 0 -v ./nodes -cases $(CASES) $(KARPENTER)

consolidation: ## Play the consolidation of INVENTORY=file on a real control plane, beside draining the emptiest first
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 0 -v -run Consolidation ./nodes -inventory '$(abspath $(INVENTORY))'

SCENARIOS ?= 100
UPGRADES  ?= 20
RELEASES  ?= 50

controllers: ## Compare what-ifs with a real control plane on SCENARIOS generated scenarios and UPGRADES upgrades; CONTROLLERS=flags
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 0 -v -skip Releases ./controllers -scenarios $(SCENARIOS) -upgrades $(UPGRADES) $(CONTROLLERS)

.PHONY: releases
releases: ## Gate RELEASES generated releases, and then apply them to a real control plane
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 0 -v -run Releases ./controllers -releases $(RELEASES)

e2e: ## Test against a real control plane, from KUBEBUILDER_ASSETS, `make control-plane` or PATH
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go test -count=1 -timeout 30m -tags etcd ./store
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 30m ./e2e

PAIRS ?= 500

policies: ## Hold PAIRS generated admission policies to a real API server's dry run
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 30m -v ./e2e -run TestPoliciesAgree -pairs $(PAIRS)

PENDING ?= 1000

.PHONY: events
events: ## Count the Events that PENDING pending replicas get on a real control plane
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -v ./e2e -run TestEventsExplain -pending $(PENDING)

KILLS  ?= 2000
LOSSES ?= 2000
FAULTS ?= 200

SIEGE  ?= 10m

.PHONY: kills losses faults siege
kills: ## Kill a server under writes KILLS times, and look for lost or partial writes
	go test -count=1 -timeout 0 -v -run '^TestAKillLoses' ./cmd/berth -kills $(KILLS)

losses: ## Reopen at least LOSSES states that a power loss could leave; needs Linux
	go test -count=1 -timeout 0 -v -run '^TestAPowerLoss' ./store -losses $(LOSSES)

faults: ## Kill, pause and cut off replicas and etcd under writes FAULTS times, and check linearizability
	PATH="$(PLANE_PREFIX)/bin:$$PATH" go -C test test -count=1 -timeout 0 -v -run '^TestReplicasAreLinearizable' ./e2e -faults $(FAULTS)

siege: build ## Have one tenant send the worst that is allowed for SIEGE; INVENTORY=file; needs Linux
	go test -count=1 -timeout 0 -run '^$$' -bench Siege -benchtime 1x ./server -siege $(SIEGE) -inventory '$(abspath $(INVENTORY))'

control-plane: ## Install what `make e2e` runs with micromamba and apt-get, unless it is all there
	@for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm; do \
		PATH="$${KUBEBUILDER_ASSETS:+$$KUBEBUILDER_ASSETS:}$$PATH:$(PLANE_PREFIX)/bin" command -v $$program >/dev/null || { \
			echo "$$program is missing: installing $(CONTROL_PLANE)"; \
			exec micromamba create -y -q -p '$(PLANE_PREFIX)' -c conda-forge $(CONTROL_PLANE); }; \
	done
	@# conda-forge's prometheus lacks promtool. Debian's is only unpacked, as installing it would start a server.
	@PATH="$$PATH:$(PLANE_PREFIX)/bin" command -v promtool >/dev/null || { \
		mkdir -p '$(PLANE_PREFIX)/bin' && cd "$$(mktemp -d)" && trap 'rm -r "$$PWD"' EXIT && \
		apt-get download -qq $$(apt-cache pkgnames prom | grep -x -e promtool -e prometheus) && \
		for package in *.deb; do dpkg-deb -x $$package .; done && cp usr/bin/promtool '$(PLANE_PREFIX)/bin'; }

replay: ## Replay the openb trace, from the folder TRACES, through kube-scheduler
	go -C test run ./cmd/replay -traces $(abspath $(TRACES))

released: tools ## Fail if a released RPC, message or Go name is lost or changed
	.tools/buf breaking --against test/released/testdata/descriptor.binpb.gz
	go -C test test -count=1 ./released

lint: tools ## Lint the Go modules and the API
	.tools/golangci-lint run ./...
	cd test && ../.tools/golangci-lint run ./...
	cd test/karpenter && ../../.tools/golangci-lint run ./...
	.tools/buf lint
	.tools/buf format --diff --exit-code

generate: tools $(WEB_PACKAGES) ## Regenerate the API's Go and TypeScript, the kernels, the reference pages and the console
	.tools/buf generate
	go test ./clients/cli ./engine/internal/audit -run Reference -write-reference
	go generate ./engine/internal/kernels
	$(MAKE) web

check-generated: tools $(WEB_PACKAGES) ## Fail if the generated code or the console's bundle is not fresh
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		.tools/buf generate --output "$$fresh" && diff -r --exclude='*.proto' --exclude=doc.go "$$fresh/proto" proto && \
		diff "$$fresh/docs/reference/api.md" docs/reference/api.md && \
		diff -r "$$fresh/clients/web/src/gen" clients/web/src/gen && \
		go -C engine/internal/kernels/avo run . -out "$$fresh/avx2.s" && \
		diff -I '^// Code generated' "$$fresh/avx2.s" engine/internal/kernels/avx2_amd64.s && \
		node clients/web/bundle.mjs "$$fresh/bundle" && diff -rq "$$fresh/bundle" clients/web/bundle

web: $(WEB_PACKAGES) ## Bundle the console, which needs Node 20
	node clients/web/bundle.mjs

web-test: web ## Check the types, and drive the console in the chromium on PATH
	$(MAKE) build
	cd clients/web && npm run check && npm test

$(WEB_PACKAGES): clients/web/package-lock.json
	cd clients/web && npm ci --ignore-scripts --no-audit --no-fund

tools: ## Build the pinned tools, if the pins have changed
	@pins='$(BUF) $(GOLANGCI_LINT) $(PLUGINS)'; \
	[ "$$(cat .tools/pins 2>/dev/null)" = "$$pins" ] || { \
		for tool in $$pins; do echo "go install $$tool"; $(install) $$tool || exit; done; \
		echo "$$pins" > .tools/pins; }

clean: ## Remove what the targets built
	rm -rf bin dist .run .tools clients/web/node_modules clients/web/dist
