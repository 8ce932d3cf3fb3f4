VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
DIST ?= dist
# Tools and schemas keep their dependencies out of go.mod, in modules of their own.
MODULES := $(dir $(shell find . -name go.mod))

.PHONY: build test lint bench accuracy soak dist

build:
	go build -o bin/ ./cmd/weighvane

test:
	go test ./...

# A cache shared between checkouts returns findings under another's paths, where nolint is not seen.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	for module in $(MODULES); do (cd $$module && golangci-lint run ./...) || exit; done
	.ci/lint

# For example: make bench BENCH='-rows throughput,latency -repeats 3'
bench: build
	.ci/install kafka peers
	go run ./internal/testing/bench $(BENCH)

accuracy:
	go test ./internal/testing/accuracy -measure -count 1 -v

dist:
	.ci/dist '$(VERSION)' '$(DIST)' $(PLATFORMS)

soak:
	.ci/install kafka python
	go test ./internal/service/runner -run "TestSimulation$$" -seeds 5000
	go test ./internal/testing/acceptance -run TestFaults -faults 100 -timeout 1h -count 1 -v
	go test ./internal/testing/acceptance -run 'TestApacheKafka|RollingUpgrade' -soak -timeout 1h -count 1 -v
	go test ./internal/testing/acceptance -run TestMixedFaults -soak -timeout 4h -count 1 -v
